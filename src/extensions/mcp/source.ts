import type { Action, JsonObject, Tool } from "#cjh-core";
import { clip, isObject, messageOf, plainName, prefixOf } from "#cjh-core/toolkit";
import type { ExtensionContext, PromptCommand, ToolSource } from "../source.ts";
import { entryOf, isDisabled } from "./entries.ts";
import { ManagedServer, type ServerStatus } from "./server.ts";

const MAX_SERVERS = 100;
const MAX_INSTRUCTION_CHARS = 8000;
const MAX_LISTED_TOOLS = 100;

/** The MCP servers of the settings, and those that an editor has `brought`. None starts before it is warmed or used. */
export class McpSource implements ToolSource {
  readonly #servers: ManagedServer[] = [];
  readonly #inactive: ServerStatus[] = [];
  readonly #takenNames: ReadonlySet<string>;

  /** `taken` has the other tools' names, in lower case. */
  constructor(
    context: ExtensionContext,
    takenNames: ReadonlySet<string>,
    clientServers: Record<string, JsonObject> = {},
  ) {
    const { config, place, warn } = context;
    const { mcp_servers: configured = {} } = config.settings;
    this.#takenNames = takenNames;
    if (!isObject(configured))
      warn("mcp_servers is ignored: it must be an object, in { }, with each server under its name.");
    const all = Object.entries({ ...(isObject(configured) && configured), ...clientServers });
    for (const [name, typed] of all.sort(([one], [other]) => (one < other ? -1 : 1))) {
      const inactive = { name, tools: [], prompts: [] };
      try {
        if (isDisabled(typed)) this.#inactive.push({ ...inactive, state: "disabled" });
        else
          this.#servers.push(
            new ManagedServer(name, entryOf(typed, config.env, place), context, this.#checkCanAdd(name)),
          );
      } catch (error) {
        this.#inactive.push({ ...inactive, state: "invalid", problem: messageOf(error) });
        warn(`The MCP server ${name} is left out. ${messageOf(error)}`);
      }
    }
  }

  get names(): string[] {
    return this.#servers.map(({ name, prefix }) => `${prefix}_*${/[^ -~]/.test(name) ? ` (${name})` : ""}`);
  }

  get statuses(): ServerStatus[] {
    return [...this.#servers.map(({ status }) => status), ...this.#inactive];
  }

  /** The statuses once every server has been tried, even one that had failed, for as long as each may take or only briefly. */
  async survey(waitsForAll: boolean): Promise<ServerStatus[]> {
    const attempts = this.#servers.map((server) => {
      const loading = server.load().catch(() => {});
      return waitsForAll ? loading : server.loadBriefly();
    });
    await Promise.all(attempts);
    return this.statuses;
  }

  find(name: string): Tool | undefined {
    const owners = this.#servers.filter(({ prefix }) => name.startsWith(`${prefix}_`));
    if (owners.length === 0 || this.#takenNames.has(name.toLowerCase())) return undefined;
    owners.sort((one, other) => other.prefix.length - one.prefix.length);
    return { name, description: "", parameters: {}, unlisted: true, prepare: (args) => prepare(owners, name, args) };
  }

  async tools(query: string): Promise<Tool[]> {
    await Promise.all(
      this.#servers.map((server) =>
        isNamedInQuery(server, query) ? server.load().catch(() => {}) : server.loadBriefly(),
      ),
    );
    return this.#servers.flatMap(({ tools }) => tools);
  }

  /** What belongs under a search's answer: how to use the servers whose tools it shows, and which it could not look at. */
  remarksOn(answer: string): string[] {
    return this.#servers.flatMap(({ name, prefix, tools, instructions, status: { state, problem } }) => {
      if (state === "starting") return `${prefix}_* is still starting. To wait for it, search for "${prefix}".`;
      if (problem) return `${prefix}_* is not available. ${problem}`;
      const isShown = instructions && tools.some((tool) => answer.includes(`{"name":"${tool.name}"`));
      return isShown ? `The server ${name} says of its tools:\n${clip(instructions, MAX_INSTRUCTION_CHARS)}` : [];
    });
  }

  commands(): PromptCommand[] {
    return this.#servers.flatMap(({ commands }) => commands);
  }

  findCommand(name: string): PromptCommand | undefined {
    const server = this.#servers.find(({ prefix }) => name.startsWith(`${prefix.toLowerCase()}:`));
    return server && { name, summary: `A prompt of ${server.name}`, expand: (typed) => server.expand(name, typed) };
  }

  warm(): void {
    for (const server of this.#servers) void server.loadBriefly();
  }

  async close(): Promise<void> {
    await Promise.all(this.#servers.map((server) => server.close()));
  }

  /** Throws where one more server has no room. Else says which names it cannot have: other tools', and those under a longer prefix. */
  #checkCanAdd(server: string): (name: string) => boolean {
    const ownPrefix = prefixOf(server);
    const clash = this.#servers.find(({ prefix }) => prefix.toLowerCase() === ownPrefix.toLowerCase());
    if (clash) throw new Error(`Its name is too like ${clash.name}. Rename one.`);
    if (this.#servers.length === MAX_SERVERS) throw new Error(`At most ${MAX_SERVERS} servers can be on at once.`);
    return (name) =>
      this.#takenNames.has(name.toLowerCase()) ||
      this.#servers.some(({ prefix }) => prefix.length > ownPrefix.length && name.startsWith(`${prefix}_`));
  }
}

function isNamedInQuery({ name, prefix }: ManagedServer, query: string): boolean {
  const text = query.toLowerCase();
  return (
    new RegExp(`(?<![\\w-])${prefix}(?![a-z\\d-])`, "i").test(text) ||
    (/[^ -~]/.test(name) && text.includes(name.toLowerCase()))
  );
}

/** A shorter prefix is tried only once the longer is known to lack the tool, so that a failure never runs another's. */
async function prepare(owners: ManagedServer[], name: string, args: JsonObject): Promise<Action> {
  // Not every server says when its list has changed.
  for (const refresh of [false, true])
    for (const server of owners) {
      await server.load(refresh);
      const { tools, prefix } = server;
      const tool =
        tools.find((each) => each.name === name) ??
        tools.find(({ ownName }) => name === `${prefix}_${ownName}` || name === plainName(prefix, ownName));
      if (tool) return tool.prepare(args);
    }
  const names = owners.flatMap(({ tools }) => tools.map((tool) => tool.name));
  const listed = names.slice(0, MAX_LISTED_TOOLS).join(", ") + (names.length > MAX_LISTED_TOOLS ? ", and more" : "");
  throw new Error(`There is no tool ${name}. Its server has: ${listed || "none"}.`);
}
