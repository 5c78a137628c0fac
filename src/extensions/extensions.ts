import type { JsonObject, Middleware, Tool } from "#cjh-core";
import { messageOf } from "#cjh-core/toolkit";
import type { McpSource } from "./mcp/source.ts";
import { Hooks } from "./plugins/hooks.ts";
import { PluginSource } from "./plugins/source.ts";
import { loadSkills } from "./skills/load.ts";
import { SkillSource } from "./skills/source.ts";
import type { ExtensionContext, PromptCommand, ToolSource } from "./source.ts";

/** Kept for a tool that is there only at times. */
const RESERVED_TOOL_NAMES = ["skill"];

/** One session's skills, plugins and MCP servers. */
export class Extensions {
  readonly skills: SkillSource;
  readonly mcp: McpSource | undefined;
  readonly #hooks: Hooks;
  readonly #sources: ToolSource[];
  readonly #takenNames: Set<string>;
  readonly #context: ExtensionContext;

  /** `servers` are the MCP servers beyond those of the settings. It is left out where neither has any. */
  static async open(
    context: ExtensionContext,
    builtIn: readonly Tool[],
    servers?: Record<string, JsonObject>,
  ): Promise<Extensions> {
    const takenNames = new Set([...RESERVED_TOOL_NAMES, ...builtIn.map(({ name }) => name)]);
    const claimToolName = (name: string, owner: string): boolean => {
      const isFree = !takenNames.has(name.toLowerCase());
      if (!isFree) context.warn(`The tool ${name} of ${owner} is left out, since another has that name.`);
      takenNames.add(name.toLowerCase());
      return isFree;
    };
    const plugins = await PluginSource.open(context, claimToolName);
    const skills = new SkillSource(await loadSkills(context), builtIn, claimToolName);
    const mcp = servers && new (await import("./mcp/source.ts")).McpSource(context, takenNames, servers);
    return new Extensions(context, takenNames, skills, plugins, mcp);
  }

  private constructor(
    context: ExtensionContext,
    takenNames: Set<string>,
    skills: SkillSource,
    plugins: PluginSource,
    mcp: McpSource | undefined,
  ) {
    this.#context = context;
    this.#takenNames = takenNames;
    this.skills = skills;
    this.#hooks = new Hooks(plugins, context);
    this.mcp = mcp;
    this.#sources = [skills, plugins, ...(mcp ? [mcp] : [])];
  }

  /** For the system prompt. */
  get names(): string[] {
    return this.#sources.flatMap(({ names }) => names);
  }

  get commands(): PromptCommand[] {
    return this.#sources.flatMap((source) => source.commands?.() ?? []);
  }

  readonly middleware: Middleware = (action, context, next) => this.#hooks.middleware(action, context, next);

  remarksOn(answer: string): string[] {
    return this.mcp?.remarksOn(answer) ?? [];
  }

  findTool(name: string): Tool | undefined {
    return this.#sources
      .values()
      .map((source) => source.find(name))
      .find(Boolean);
  }

  findCommand(name: string): PromptCommand | undefined {
    const known = this.commands.find((command) => command.name.toLowerCase() === name);
    return (
      known ??
      this.#sources
        .values()
        .map((source) => source.findCommand?.(name))
        .find(Boolean)
    );
  }

  /** Where two share a name, a call reaches only the one that has claimed it, so a search shows no other. */
  async tools(query: string, signal: AbortSignal): Promise<Tool[]> {
    const lists = await Promise.all(this.#sources.map((source) => source.tools(query, signal)));
    const ownsName = (source: ToolSource | undefined, name: string): boolean =>
      !this.#takenNames.has(name.toLowerCase()) || source === this.skills || source?.names.includes(name) === true;
    return lists.flatMap((tools, at) => tools.filter(({ name }) => ownsName(this.#sources[at], name)));
  }

  /** For once a turn's first request has left. */
  warm(): void {
    for (const source of this.#sources) source.warm?.();
  }

  beginTurn(): void {
    this.#hooks.beginSession();
  }

  endTurn(...args: Parameters<Hooks["endTurn"]>): void {
    this.#hooks.endTurn(...args);
  }

  async close(): Promise<void> {
    const closing = [this.#hooks, ...this.#sources].map((each) =>
      each.close?.().catch((error) => this.#context.warn(messageOf(error))),
    );
    await Promise.all(closing);
  }
}
