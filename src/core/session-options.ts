import type { Compaction } from "./compaction/compactor.ts";
import type { Host } from "./host.ts";
import type { Json } from "./json.ts";
import type { Entry } from "./log.ts";
import type { Model } from "./model.ts";
import type { Limits } from "./tally.ts";
import type { Middleware, Tool } from "./tool.ts";

/** What the model should know now. */
export interface Briefing {
  system: string;
  /** Facts that may change during a session, by key. A change is appended, so the cache holds. */
  notes?: Record<string, string>;
  /** The same, but never part of the system prompt. */
  lateNotes?: Record<string, string>;
}

/** How a session works. These are the settings that most programs leave alone. */
export interface Workings {
  /** Keeps a turn that fails or is cancelled, as far as it got, for tools whose changes last. It goes into the next `json`. */
  keepUnfinished?: boolean;
  /** Asks for the rest of a reply that the output limit cuts, up to three times. After that the turn fails. */
  continueCut?: boolean;
  /** Steps on the path that every tool call takes, the outermost first. */
  middleware?: readonly Middleware[];
  /** Mends arguments that are nearly JSON, which saves a round: give it `repairJson` from `cjh-core/toolkit`. */
  repairJson?(text: string): Json | undefined;
  /** Looks up a name that is none of the tools'. */
  findTool?(name: string): Tool | undefined;
  /** Resolves the links in a path that a call declares, so that calls on one file keep their order. */
  realPath?(path: string): string;
  /** Takes each entry of the log as it is made, in place of a turn's `json`. Unfinished turns are then kept. */
  store?(entry: Entry): void;
  /** Of its turns' requests. */
  purpose?: "turn" | "task";
}

export interface SessionOptions extends Workings {
  host: Host;
  model: Model;
  tools: readonly Tool[];
  /** Asked at the start of each turn, with the keys of the notes that the model has. */
  brief(known: string[]): Briefing | Promise<Briefing>;
  compaction?: Compaction;
  window: number;
  toolRounds: number;
  limits: Limits;
}
