// Picks the lines of a log that explain a failure, such as its heading, its stack trace and its cause.

import { FAILURE_HINT, type LineKind, NOTE, QUOTED_SOURCE, TEST_START } from "./classify-line.ts";

const MAX_AFTER = 12;
const MAX_BEFORE = 3;
const MAX_PICKED = 6;
/** How many lines are searched at each end of a block. */
const MAX_SEARCHED = 100;

export interface LogRow {
  /** The line's text, without any prefix that a task runner added. */
  text: string;
  /** The text with every number replaced by 0, so that similar messages compare equal. */
  message: string;
  tone: LineKind;
  /** Whether the line is routine: many lines begin the same way, and the log consists mostly of such lines. */
  isRoutine: boolean;
}

export const isQuiet = ({ tone }: LogRow): boolean => tone === "passing" || tone === "warning";

export function countOccurrences(keys: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}

/**
 * A log's structure by indentation. Each line has its parent, its outermost ancestor, and the first line after its
 * block.
 */
export interface IndentTree {
  parents: number[];
  roots: number[];
  ends: number[];
}

/** A blank line ends every block. */
export function buildIndentTree(rows: readonly LogRow[]): IndentTree {
  const ends = rows.map(() => rows.length);
  const open: { at: number; depth: number }[] = [];
  const parents = rows.map(({ text }, at) => {
    const depth = QUOTED_SOURCE.test(text) ? Infinity : text.search(/\S/);
    for (let top = open.at(-1); top && top.depth >= depth; top = open.at(-1)) {
      ends[top.at] = at;
      open.pop();
    }
    const parent = open.at(-1)?.at ?? -1;
    if (text) open.push({ at, depth });
    return parent;
  });
  const roots: number[] = [];
  for (const [at, parent] of parents.entries()) roots.push(roots[parent] ?? at);
  return { parents, roots, ends };
}

/**
 * Returns a function from a failure's line index to the indexes of the lines that explain it, the most useful first.
 */
export function createContextFinder(
  rows: readonly LogRow[],
  { parents, roots, ends }: IndentTree,
): (failure: number) => number[] {
  const matches = (at: number, pattern: RegExp): boolean => pattern.test(rows[at]?.text ?? "");
  const isRelevant = (at: number): boolean => {
    const row = rows[at];
    return row !== undefined && !isQuiet(row);
  };
  const explains = (at: number): boolean =>
    isRelevant(at) && (!rows[at]?.isRoutine || matches(at, /^\s|^$/) || matches(at, QUOTED_SOURCE));
  const run = (from: number, step: number, most: number, goesOn: (at: number) => boolean): number[] =>
    most > 0 && goesOn(from) ? [from, ...run(from + step, step, most - 1, goesOn)] : [];

  /** Returns the most unusual lines of a block. */
  const pickUnusual = (from: number, to: number): number[] => {
    const length = Math.max(0, Math.min(to - from, 2 * MAX_SEARCHED));
    const block = Array.from({ length }, (_, n) => (n < MAX_SEARCHED ? from + n : to - length + n)).filter(isRelevant);
    const counts = countOccurrences(block.map((at) => rows[at]?.message ?? ""));
    return block
      .map((at) => ({ at, commonness: (counts.get(rows[at]?.message ?? "") ?? 0) - Number(matches(at, FAILURE_HINT)) }))
      .sort((one, other) => one.commonness - other.commonness)
      .slice(0, MAX_PICKED)
      .map(({ at }) => at);
  };

  return (failure) => {
    const [parent, end, above] = [parents[failure] ?? -1, ends[failure] ?? 0, roots[failure - 1] ?? -1];
    const heading = isRelevant(parent) ? [parent] : [];
    // A stack trace with a heading, as in Python, ends with its innermost call and then its cause.
    const cause =
      end > failure + 1 && matches(failure, /:$/) && isRelevant(end) && matches(end, /\S/)
        ? [end, end - 1, end - 2]
        : [];
    const printed = matches(above, TEST_START) ? pickUnusual(above + 1, failure) : [];
    const after = run(failure + 1, 1, MAX_AFTER, (at) => explains(at) || matches(at, NOTE));
    const isWarnings = (at: number): boolean =>
      roots[at] !== roots[failure] && rows[roots[at] ?? -1]?.tone === "warning";
    const before = run(failure - 1, -1, MAX_BEFORE, (at) => explains(at) && !isWarnings(at));
    const near = [...after.slice(0, 3), ...before.slice(0, 2), ...after.slice(3), ...before.slice(2)];
    return [...new Set([...heading, ...cause, ...printed, ...near, ...pickUnusual(failure + 1 + after.length, end)])];
  };
}
