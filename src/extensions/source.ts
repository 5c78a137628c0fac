import type { Tool } from "#cjh-core";
import type { Config } from "../config/load.ts";
import type { Place } from "../workspace/paths.ts";

/** What every kind of extension is given. */
export interface ExtensionContext {
  config: Config;
  place: Place;
  sessionId: string;
  /** The user's environment, with no key in it. */
  env: Record<string, string>;
  /** Keeps these from the model and from every log. */
  hide(secrets: readonly string[]): void;
  /** A text is shown once, however often it is given. */
  warn(message: string): void;
}

/** A slash command that stands for a message. */
export interface PromptCommand {
  name: string;
  usage?: string;
  summary: string;
  expand(argument: string): Promise<string>;
}

/** One kind of extension, in one session. Making one must be quick, since it comes before the first request. */
export interface ToolSource {
  /** What the system prompt says of it, which stays the same for the whole session. */
  names: string[];
  /** The tool of that name. One that cannot be known yet waits in `prepare`. */
  find(name: string): Tool | undefined;
  /** All that can be had soon, for a search for `query`. */
  tools(query: string, signal: AbortSignal): Promise<Tool[]>;
  /** Those that are known by now, and the one of that name, as `find` has it. */
  commands?(): PromptCommand[];
  findCommand?(name: string): PromptCommand | undefined;
  /** Begins slow work in the background, once the first request has left. Any use begins it too. */
  warm?(): void;
  close?(): Promise<void>;
}

export const TOOL_NAME = /^[a-z_][\w-]{0,63}$/i;
