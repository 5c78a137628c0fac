import { classifyLine, clipForClassifying, FAILURE_HINT } from "./classify-line.ts";
import type { OutputLine } from "./clean.ts";
import { buildIndentTree, countOccurrences, createContextFinder, isQuiet, type LogRow } from "./failure-context.ts";
import { withoutPrefixes } from "./prefixes.ts";

export const MAX_FAILURES = 1000;
/** A line is routine if at least this many lines begin the same way. */
const MIN_ROUTINE_LINES = 12;
/** If a command succeeds, its unusual lines count as failures only while they are at most this share of the log. */
const MAX_UNUSUAL_SHARE = 0.02;

/** The index of a line that reports a failure, and the indexes of the lines that explain it, the most useful first. */
export interface LogFailure {
  at: number;
  around: number[];
  /** Whether the line says that something failed, as opposed to being merely unusual. */
  isExplicit: boolean;
}

/**
 * Finds the failures in a log, the most important first. Keywords find most of them. Lines that differ from the rest
 * count too, which works in any language. A message that is often repeated ranks after the rare ones.
 */
export function findFailures(lines: readonly OutputLine[], failed: boolean): LogFailure[] {
  const bare = withoutPrefixes(lines.map(({ text }) => clipForClassifying(text))).map((line, at) => ({ ...line, at }));
  // Group the lines by the program that printed them, since programs that run in parallel interleave their output.
  const ordered = [...Map.groupBy(bare, ({ source }) => source).values()].flat();
  const lineIndexOf = (row: number): number => ordered[row]?.at ?? -1;
  const { rows, isMostlyRoutine } = rowsOf(ordered.map(({ text }) => text));
  const outline = buildIndentTree(rows);
  const isWarnings = (at: number): boolean => rows[outline.roots[at] ?? at]?.tone === "warning";

  const unusual = rows.map((row, at) => isMostlyRoutine && !row.isRoutine && row.text !== "" && !isWarnings(at));
  const countsUnusual =
    failed || unusual.filter(Boolean).length <= Math.max(MIN_ROUTINE_LINES, rows.length * MAX_UNUSUAL_SHARE);
  const weights = rows.map((row, at) => {
    if (isQuiet(row) || lines[lineIndexOf(at)]?.group) return 0;
    if (row.tone !== "none") return row.tone === "failure" ? 3 : 2;
    return Number(failed && FAILURE_HINT.test(row.text)) + 1.5 * Number(countsUnusual && unusual[at]);
  });
  const found = weights.flatMap((weight, at) => (weight > 0 ? [at] : []));
  const messageOf = (at: number): string => rows[at]?.message ?? "";
  const messageCounts = countOccurrences(found.map(messageOf));
  const rank = (at: number): number =>
    (weights[at] ?? 0) - ((messageCounts.get(messageOf(at)) ?? 0) >= MIN_ROUTINE_LINES ? 1.75 : 0);
  const isFirst = new Set(new Map(found.toReversed().map((at) => [messageOf(at), at])).values());
  // If messages differ only in their numbers, list the first of each kind before any repeat.
  found.sort(
    (one, other) =>
      Number(isFirst.has(other)) - Number(isFirst.has(one)) ||
      rank(other) - rank(one) ||
      lineIndexOf(one) - lineIndexOf(other),
  );
  const explain = createContextFinder(rows, outline);
  return found
    .slice(0, MAX_FAILURES)
    .map((at) => ({ at: lineIndexOf(at), around: explain(at).map(lineIndexOf), isExplicit: weights[at] === 3 }));
}

function rowsOf(texts: readonly string[]): { rows: LogRow[]; isMostlyRoutine: boolean } {
  const rows = texts.map((text) => ({
    text,
    message: text.replace(/\d+/g, "0").trim(),
    tone: classifyLine(text),
    isRoutine: false,
  }));
  // Passing tests and warnings are counted apart, so that they cannot make a similar line look routine.
  const forms = rows.map((row) =>
    isQuiet(row)
      ? "quiet:"
      : (/^\s*\S*/
          .exec(row.text)?.[0]
          .replace(/\d+/g, "0")
          .replace(/(?<![\w.-])[\w.-]*\/[\w./-]*/, "/") ?? ""),
  );
  const counts = countOccurrences(forms);
  const common = forms.map((form) => form === "quiet:" || (counts.get(form) ?? 0) >= MIN_ROUTINE_LINES);
  const isMostlyRoutine = common.filter(Boolean).length > rows.length * 0.7;
  for (const [at, row] of rows.entries()) row.isRoutine = isMostlyRoutine && common[at] === true;
  return { rows, isMostlyRoutine };
}
