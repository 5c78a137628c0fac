import type { Model } from "../model.ts";
import type { Spill } from "./spill.ts";

/** When and how the prompt is compacted. */
export interface CompactionSettings {
  /**
   * The prompt size in tokens above which it is compacted. The default is 64,000. It is capped at 3/4 of the model's
   * window.
   */
  tokens?: number;
  /** The number of messages above which the prompt is summarised. There is no limit by default. */
  messages?: number;
  /** How many of the newest messages a summary leaves unchanged. The default is 6. */
  keep?: number;
  /** The length at which a tool result is cut, unless its tool sets another. The default is 6,000 characters. */
  resultChars?: number;
  /** The model that writes summaries. The default is the session's model. */
  model?: Model;
  /**
   * Saves the full text of what is cut or folded, where one of your tools can read it. By default the session stores
   * it.
   */
  spill?: Spill;
  /**
   * Lists the files that the session has changed, for summaries. Set it if you know of changes that tool results do not
   * report.
   */
  changed?(): Promise<string[]>;
}
