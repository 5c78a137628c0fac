import type { Model } from "../model.ts";
import type { Spill } from "./spill.ts";

/** When the prompt is made smaller, and with what. */
export interface CompactionSettings {
  /** The prompt's size past which it is: 64,000, or 3/4 of the model's window if that is less. */
  tokens?: number;
  /** The same in messages. Off by default. */
  messages?: number;
  /** Messages that a summary leaves as they are: 6. */
  keep?: number;
  /** Where a result is cut, unless its tool says otherwise: 6,000 characters. */
  resultChars?: number;
  /** Writes summaries, in place of the session's model. */
  model?: Model;
  /** Saves what is cut or folded where a tool of yours can read it. By default the session keeps it. */
  spill?: Spill;
  /** The files that the session has changed, where more is known of that than its results say. */
  changed?(): Promise<string[]>;
}
