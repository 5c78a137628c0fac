import type { AgentEvent, Diff } from "./events.ts";
import type { Signal } from "./host.ts";
import type { Json, JsonObject } from "./json.ts";
import type { Attachment, Call, Message, ResultMessage, ToolSpec, View } from "./model.ts";
import { wellFormed } from "./text.ts";

/** What a call touches. The scheduler, the guard and undo all work from this one declaration. */
export interface Access {
  /** Absolute paths of files, or of folders with all that is in them. */
  reads?: readonly string[];
  writes?: readonly string[];
  command?: string;
  /** What the command asks for beyond the sandbox: the network, or to leave it. */
  beyond?: "network" | "sandbox";
  /** Hosts that it sends to. */
  hosts?: readonly string[];
  /** It changes something that has no path, so it keeps its place among all other calls. */
  exclusive?: boolean;
  /** And that change outlasts the session. */
  lasting?: boolean;
  /** Why the user must approve it every time. Completes "It asks because …". */
  asks?: string;
  /** Why nobody can say what it changes. It asks, unless the tool is always allowed, and undo looks at all files. */
  unbounded?: string;
  /** What "always" covers for an unbounded call, where that is less than the whole tool. */
  scope?: string;
}

export interface ToolOutput {
  /** For the model. */
  content: string;
  /** Follows the content, and is neither cut nor spilled with it: how a command ended, say. */
  footer?: string;
  files?: Attachment[];
  isError?: boolean;
  /** For the screen. */
  diff?: Diff;
  /** Values to store with the result; `ToolContext.state` gives them back, after a resume too. */
  state?: JsonObject;
  /** Where content longer than this is cut. `Infinity` for a tool that pages by itself. */
  maxChars?: number;
  /** The same, but only where the user has set no limit. */
  usualChars?: number;
  /** Cuts content that is too long, in place of keeping its ends. */
  shorten?(content: string): string;
  view?: View;
  /** What to say instead where the prompt already holds the content. */
  ifKnown?: string;
  /** The whole, where the tool has saved it itself and `content` is already an excerpt. */
  spill?: string;
}

/** What a running tool has of its session. */
export interface ToolContext {
  callId: string;
  /** Tells apart the sessions that share a tool. */
  sessionId: string;
  /** Aborts when the turn is cancelled. */
  signal: Signal;
  /** A call that changes nothing may start while its reply still streams. This resolves once the reply stands. */
  confirmed: Promise<void>;
  /** A value that the session has stored. */
  state(key: string): Json | undefined;
  /** The conversation as the model now has it. A call that no model made may have none. */
  history?(): readonly Message[];
  /** Tells the session's listeners. */
  emit(event: AgentEvent): void;
  /** Standing text for the model, appended after this round unless `key` holds it already. */
  note(key: string, text: string): void;
}

/** A validated call, ready to run. */
export interface Action {
  tool: string;
  args: JsonObject;
  access: Access;
  /** What it throws goes back to the model as a failed result. */
  run(context: ToolContext): Promise<ToolOutput>;
  /** The change that `run` would make, for an approval. */
  preview?(context: ToolContext): Promise<Diff | undefined>;
}

export interface Tool extends ToolSpec {
  /** Left out of the list that each request carries. A call by its name still works. */
  unlisted?: boolean;
  /** Throws where the arguments are wrong, saying what would be right. Later calls wait while it has not settled. */
  prepare(args: JsonObject): Action | Promise<Action>;
}

/** One step on the path that every call takes. It sees real paths in `action.access`, and may refuse by throwing. */
export type Middleware = (action: Action, context: ToolContext, next: () => Promise<ToolOutput>) => Promise<ToolOutput>;

export function toResultMessage({ id, name }: Call, { content, footer, files, isError }: ToolOutput): ResultMessage {
  const text = wellFormed([content, footer].filter(Boolean).join("\n")) || "(no output)";
  const result: ResultMessage = { type: "result", callId: id, name, text, files, isError };
  return footer ? { ...result, footerAt: text.length - footer.length } : result;
}

export function isReadOnly({ writes, command, exclusive }: Access): boolean {
  return !writes?.length && command === undefined && !exclusive;
}
