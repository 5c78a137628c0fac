import { basename } from "node:path";
import { CjhError } from "#cjh-core";
import type { Catalogue, ServerTool } from "#cjh-core/mcp";
import { messageOf, prefixOf } from "#cjh-core/toolkit";
import { Redactor } from "../../guard/redact.ts";
import type { PromptCommand, Surroundings } from "../source.ts";
import type { Entry } from "./entries.ts";
import { argumentsFor, commandName, textOf, usageOf } from "./prompts.ts";
import { secretsOf } from "./secrets.ts";
import type { Wiring } from "./wiring.ts";

/** How long, from its start, a server is waited for by those who did not ask for it. */
const SOON_MS = 3000;

/** It holds no secret. */
export interface ServerStatus {
  name: string;
  state: "idle" | "starting" | "ready" | "failed" | "disabled" | "invalid";
  transport?: Entry["transport"];
  /** The program's name, or the host. */
  target?: string;
  tools: string[];
  prompts: string[];
  problem?: string;
}

/** One server of one session. The SDK loads with its first use. */
export class Server {
  readonly name: string;
  readonly prefix: string;
  /** As they were last listed. */
  tools: ServerTool[] = [];
  readonly #entry: Entry;
  readonly #around: Surroundings;
  readonly #isTaken: (name: string) => boolean;
  readonly #redactor = new Redactor([]);
  #wiring: Wiring | undefined;
  #catalogue: Catalogue | undefined;
  #loading: Promise<Wiring> | undefined;
  #soon: Promise<unknown> | undefined;
  #problem: string | undefined;
  #isClosed = false;

  constructor(name: string, entry: Entry, around: Surroundings, isTaken: (name: string) => boolean) {
    this.name = name;
    this.prefix = prefixOf(name);
    this.#entry = entry;
    this.#isTaken = isTaken;
    const hide = (secrets: readonly string[]): void => {
      around.hide(secrets);
      this.#redactor.add(secrets);
    };
    this.#around = { ...around, hide };
    hide(secretsOf(entry));
  }

  get instructions(): string | undefined {
    return this.#catalogue?.instructions?.trim();
  }

  get status(): ServerStatus {
    const entry = this.#entry;
    const isReady = this.#catalogue && this.#wiring?.connection.isOpen;
    return {
      name: this.name,
      state: this.#problem ? "failed" : isReady ? "ready" : this.#loading ? "starting" : "idle",
      transport: entry.transport,
      target: entry.transport === "stdio" ? basename(entry.command[0] ?? "") : new URL(entry.url).host,
      tools: this.tools.map(({ name }) => name),
      prompts: this.commands.map(({ name }) => name),
      problem: this.#problem,
    };
  }

  get commands(): PromptCommand[] {
    return (this.#catalogue?.prompts ?? []).map((prompt) => {
      const name = commandName(this.prefix, prompt.name);
      const summary = prompt.description ?? prompt.title ?? `A prompt of ${this.name}`;
      return { name, usage: usageOf(prompt), summary, expand: (typed) => this.expand(name, typed) };
    });
  }

  /** Starts it if need be, and brings its lists up to date. Rejects with why it is not available. */
  load(anew = false): Promise<Wiring> {
    if (this.#loading) return this.#loading;
    const loading = this.#load(anew).finally(() => {
      this.#loading = undefined;
    });
    this.#loading = loading;
    this.#soon = new Promise((resolve) => {
      const timer = setTimeout(resolve, SOON_MS);
      loading.then(resolve, resolve).finally(() => clearTimeout(timer));
    });
    return loading;
  }

  /** The same, for those who can do without it: it waits little, never rejects, and leaves alone one that has failed. */
  async glance(): Promise<void> {
    if (this.#problem) return;
    void this.load();
    await this.#soon;
  }

  async expand(command: string, typed: string): Promise<string> {
    const { connection, explain } = await this.load();
    const prompt = this.#catalogue?.prompts.find(({ name }) => commandName(this.prefix, name) === command);
    if (!prompt) {
      const names = this.commands.map(({ name }) => `/${name}`).join(", ");
      throw new CjhError("usage", `There is no /${command}. The MCP server ${this.name} has ${names || "no prompts"}.`);
    }
    const params = { name: prompt.name, arguments: argumentsFor(prompt, typed) };
    const result = await connection
      .request((client, options) => client.getPrompt(params, options))
      .catch((error) => Promise.reject(new CjhError("usage", `/${command} failed. ${explain(error)}`)));
    const added = prompt.arguments?.length ? "" : typed;
    return [this.#redactor.redact(await textOf(result)), added].filter(Boolean).join("\n\n");
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#wiring?.connection.close();
  }

  async #load(anew: boolean): Promise<Wiring> {
    const { name, prefix } = this;
    const hadFailed = this.#problem !== undefined;
    this.#problem = undefined;
    try {
      const { wire } = await import("./wiring.ts");
      if (this.#isClosed) throw new Error("The session has ended.");
      this.#wiring ??= wire(name, this.#entry, this.#around, {
        prefix,
        isTaken: this.#isTaken,
        redact: this.#redactor.redact,
      });
      const catalogue = await this.#wiring.connection.catalogue(anew);
      if (catalogue !== this.#catalogue) this.tools = this.#wiring.toolsOf(catalogue);
      this.#catalogue = catalogue;
      for (const flaw of catalogue.flaws) this.#warn(this.#redactor.redact(`Of the MCP server ${name}, ${flaw}`));
      return this.#wiring;
    } catch (error) {
      this.#problem = (this.#wiring?.explain(error) ?? messageOf(error)).trim();
      const message = `The MCP server ${name} is not available. ${this.#problem}`;
      if (!hadFailed) this.#warn(message);
      throw new CjhError("usage", message);
    }
  }

  #warn(message: string): void {
    if (!this.#isClosed) this.#around.warn(message);
  }
}
