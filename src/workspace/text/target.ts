import type { ToolContext } from "#cjh-core";
import { displayPath, type Place, realPath } from "../paths.ts";

/** Lines, counted from 0, without the one at `to`. */
export type Span = [from: number, to: number];

/** What the file tools of one session share. */
export interface Desk {
  place: Place;
  /** Whether the model is offered range edits. */
  offersRanges(): boolean;
  /** The text of recent versions by their hash, the oldest first. */
  texts: Map<string, string>;
  /** By real path, the lines shown of the version last read. */
  pages: Map<string, { hash: string; shown: Span[] }>;
}

/** The file that one call is about. */
export interface Target extends Desk {
  /** Real, so that every name of a file leads to the same record. */
  path: string;
  /** For results. */
  name: string;
  context: ToolContext;
}

export function targetOf(desk: Desk, absolute: string, context: ToolContext): Target {
  return { ...desk, path: realPath(absolute), name: displayPath(desk.place, absolute), context };
}
