// Plans an `edit`, which replaces `old_string` with `new_string`. It tries an exact match first, and then a fuzzy one.

import { type Change, planSplices, refuseReadOnly } from "./change.ts";
import { statOfExisting } from "./disk.ts";
import { loadToEdit, type TextFile } from "./file.ts";
import { NOT_EXACT, remarkOnKept } from "./kept.ts";
import { lineAt, MAX_SPLIT_LINES, occurrences, withLf } from "./lines.ts";
import { indentStart, isTooFarLeft, levelled, withWholeLines } from "./margin.ts";
import { nearestRows } from "./nearest.ts";
import { splitsHeader } from "./notebook.ts";
import { countStringEdit } from "./numbering.ts";
import { looseMatches, type Wanted } from "./slips.ts";
import type { Splice } from "./splice.ts";
import type { Target } from "./target.ts";

const MAX_PLACES = 100_000;
const MAX_PLACES_NAMED = 10;
/** Past this size, only an exact match is looked for. */
const MAX_LOOSE_CHARS = 4_000_000;
const A_FEW: Wanted = { limit: MAX_PLACES_NAMED + 1 };
const ROW_PREFIX = /^(\d+):/gm;

export interface Replacement {
  old_string: string;
  new_string: string;
  replace_all?: boolean;
}

export async function planReplace(target: Target, replacement: Replacement): Promise<Change> {
  const stats = await statOfExisting(target, " write_file creates a file.");
  refuseReadOnly(target, stats);
  const { file, startsAt } = chooseText(await loadToEdit(target, stats), withLf(replacement.old_string));
  const { splices, remark } = locate(target.name, file.text, replacement, startsAt);
  return planSplices(target, file, withWholeLines(file.text, splices), {
    remark,
    state: countStringEdit(target.context),
  });
}

/** A notebook is edited as cells, unless `old` occurs only in its JSON, as metadata does. */
function chooseText(file: TextFile, old: string): { file: TextFile; startsAt?: Wanted["startsAt"] } {
  if (!file.notebook) return { file };
  // Renaming a variable called `cell` must leave the headers alone.
  const startsAt = (offset: number): boolean => !splitsHeader(file.text, offset, old.length);
  const isInCells = exactMatches(file.text, old, "", { limit: 1, startsAt }).length > 0;
  const { json } = file.notebook;
  return !isInCells && json.text.includes(old) ? { file: json } : { file, startsAt };
}

function locate(
  name: string,
  text: string,
  replacement: Replacement,
  mayStartAt?: Wanted["startsAt"],
): { splices: Splice[]; remark?: string } {
  const { new_string: fresh, replace_all: all = false } = replacement;
  const old = withLf(replacement.old_string);
  if (old === "" && text !== "") throw new Error("old_string is empty. Give the text to replace, or use append_file.");
  const wanted = { limit: all ? MAX_PLACES + 1 : A_FEW.limit, startsAt: mayStartAt };
  const exact = exactMatches(text, old, fresh, wanted, all ? old.length : 1);
  const [only] = exact.length === 1 ? exact : [];
  if (only && isTooFarLeft(text, old, only) && allowsLooseMatch(text, old, fresh)) {
    const startsAt = (offset: number): boolean => offset === indentStart(text, only.from);
    const splices = looseMatches(text, old, withLf(fresh), { limit: 1, startsAt });
    if (splices.length > 0) return { splices, remark: NOT_EXACT };
  }
  if (only) return { splices: exact };
  if (exact.length > 1 && all) {
    if (exact.length > MAX_PLACES) throw new Error(`old_string is in over ${MAX_PLACES} places. Use bash.`);
    const splices = exact.map((match) => (isTooFarLeft(text, old, match) ? levelled(text, match) : match));
    return { splices, remark: ` (${exact.length} places)` };
  }
  if (exact.length > 1) {
    throw new Error(`old_string is at ${linesAt(text, exact)} of ${name}. Add text around it, or set replace_all.`);
  }
  if (!allowsLooseMatch(text, old, fresh))
    throw new Error(`old_string is not in ${name}. Find the exact text with grep.`);
  const { matches: loose, meant } = forgivingMatches(text, old, withLf(fresh), mayStartAt);
  if (loose[0] && loose.length === 1) return { splices: loose, remark: remarkOnKept(name, text, loose[0], meant) };
  if (loose.length > 1) {
    throw new Error(`old_string is not exactly in ${name}, but nearly at ${linesAt(text, loose)}. Copy it exactly.`);
  }
  const rows = nearestRows(text, old);
  throw new Error(
    `old_string is not in ${name}${rows ? `. The nearest lines:\n${rows}` : ", nor is anything like it."}`,
  );
}

const allowsLooseMatch = (...texts: string[]): boolean =>
  texts.every((text) => text.length <= MAX_LOOSE_CHARS && occurrences(text, "\n") <= MAX_SPLIT_LINES);

/** With a `step` of 1, overlapping matches are found too. */
function exactMatches(text: string, old: string, fresh: string, { limit, startsAt }: Wanted, step = 1): Splice[] {
  if (old === "") return [{ from: 0, to: 0, text: fresh }];
  const matches: Splice[] = [];
  for (let from = text.indexOf(old); from >= 0 && matches.length < limit; from = text.indexOf(old, from + step)) {
    if (startsAt?.(from) ?? true) matches.push({ from, to: from + old.length, text: fresh });
  }
  return matches;
}

/** Tries a fuzzy match, and then a match without copied row numbers. `meant` is the new text without such numbers. */
function forgivingMatches(
  text: string,
  old: string,
  fresh: string,
  startsAt?: Wanted["startsAt"],
): { matches: Splice[]; meant: string } {
  const loose = looseMatches(text, old, fresh, { ...A_FEW, startsAt });
  const numbers = Array.from(old.matchAll(ROW_PREFIX), ([, number]) => Number(number));
  const [first] = numbers;
  if (loose.length > 0 || first === undefined) return { matches: loose, meant: fresh };
  // The model copied rows with their numbers. In the new text, strip only the numbers that those rows could have.
  const last = (numbers.at(-1) ?? first) + occurrences(fresh, "\n");
  const bareOld = old.replace(ROW_PREFIX, "");
  const bareFresh = fresh.replace(ROW_PREFIX, (prefix, number) => (number >= first && number <= last ? "" : prefix));
  if (bareOld.trim() === "") return { matches: [], meant: fresh };
  // A row must match at the start of a line. Otherwise the literal text `1: a` would be found in `2: a`.
  const startsRow = /^\d+:/.test(old);
  const rows: Wanted = { ...A_FEW, startsAt: (offset) => !startsRow || indentStart(text, offset) !== undefined };
  const exact = exactMatches(text, bareOld, bareFresh, rows);
  return { matches: exact.length ? exact : looseMatches(text, bareOld, bareFresh, rows), meant: bareFresh };
}

function linesAt(text: string, matches: Splice[]): string {
  const lines = matches.slice(0, MAX_PLACES_NAMED).map(({ from }) => lineAt(text, from));
  return `lines ${lines.join(", ")}${matches.length > lines.length ? " and more" : ""}`;
}
