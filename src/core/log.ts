import type { Diff } from "./events.ts";
import type { JsonObject } from "./json.ts";
import type { AssistantMessage, ResultMessage, ToolSpec, Usage, UserMessage } from "./model.ts";

/** The start of every request after it. */
export interface PromptPrefix {
  type: "setup";
  model: string;
  system: string;
  tools: ToolSpec[];
  /** Standing facts, by key, that follow `system` in the system prompt. */
  notes: Record<string, string>;
}

/** Shorter texts for results and for calls' arguments, by call id, and for the user's messages, by entry id. */
export interface Fold {
  type: "fold";
  results: Record<string, string>;
  calls: Record<string, string>;
  users: Record<string, string>;
  steps?: FoldedSteps[];
}

/** `text` stands for the replies whose ids are `from` to `to`, and for their results. */
export interface FoldedSteps {
  from: number;
  to: number;
  text: string;
}

/** Replaces the work before the entry `from` with `text`. The user's messages stay, except those before the entry `since`. */
export interface Summary {
  type: "summary";
  from: number;
  text: string;
  since?: number;
}

/** `model` is set where that is not the session's, and `cost` where its prices were known. */
interface Spending {
  usage?: Usage;
  model?: string;
  cost?: number;
}

export type Fact =
  | PromptPrefix
  | UserMessage
  | (AssistantMessage & Spending)
  | Fold
  | Summary
  /** A request that is no part of the conversation. A `child` session has it in its own log too. */
  | ({ type: "spent"; origin?: string; child?: string } & Spending)
  | (ResultMessage & { state?: JsonObject; diff?: Diff })
  /** The provider refused what was attached to the replies so far, so they go without it from now on. */
  | { type: "shed" }
  /** Values to keep with the session, which the model is not sent. */
  | { type: "state"; state: JsonObject };

/** One line of a session's log. Ids rise, and 0 is the parent of the first. */
export type Entry = Fact & { id: number; parent: number; at: number };

/** The entries that lead to the last one. Where a parent was lost, the entry before it stands in. */
export function pathToHead<T extends Pick<Entry, "id" | "parent">>(entries: readonly T[]): T[] {
  const path: T[] = [];
  let wanted = Number.POSITIVE_INFINITY;
  for (let index = entries.length - 1; index >= 0; index--) {
    const entry = entries[index];
    if (!entry || entry.id > wanted) continue;
    path.push(entry);
    wanted = entry.parent;
  }
  return path.reverse();
}
