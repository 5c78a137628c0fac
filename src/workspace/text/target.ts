import type { ToolContext } from "#cjh-core";
import { displayPath, type Place, realPath } from "../paths.ts";

/** A range of lines, counted from 0. `to` is exclusive. */
export type Span = [from: number, to: number];

/** What the file tools of one session share. */
export interface Desk {
  place: Place;
  /** Whether the model is offered range edits. */
  offersRanges(): boolean;
  /** The text of recent file versions, keyed by hash, the oldest first. */
  texts: Map<string, string>;
  /** For each real path, the lines that were shown of the version that was read last. */
  pages: Map<string, { hash: string; shown: Span[] }>;
}

/** The file that one call acts on. */
export interface Target extends Desk {
  /** The real path, so that all names of a file share one record. */
  path: string;
  /** The path as results show it. */
  name: string;
  context: ToolContext;
}

export function targetOf(desk: Desk, absolute: string, context: ToolContext): Target {
  return { ...desk, path: realPath(absolute), name: displayPath(desk.place, absolute), context };
}
