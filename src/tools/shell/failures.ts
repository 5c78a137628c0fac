import type { Line } from "./clean.ts";
import { counted, explainer, isQuiet, outlineOf, type Row } from "./explain.ts";
import { withoutPrefixes } from "./prefixes.ts";
import { DOUBT, startOf, toneOf } from "./wording.ts";

export const MAX_FAILURES = 1000;
/** A line is routine if at least this many lines begin the same way. */
const COMMON = 12;
/** If a command succeeds, its unusual lines count as failures only while they are at most this share of the log. */
const LONE_SHARE = 0.02;

/** The index of a line that reports a failure, and the indexes of the lines that explain it, the most useful first. */
export interface Failure {
  at: number;
  around: number[];
  /** Whether the line says that something failed, as opposed to being merely unusual. */
  isPlain: boolean;
}

/**
 * Finds the failures in a log, the most important first. Keywords find most of them. Lines that differ from the rest
 * count too, which works in any language. A message that is often repeated ranks after the rare ones.
 */
export function failuresIn(lines: readonly Line[], failed: boolean): Failure[] {
  const bare = withoutPrefixes(lines.map(({ text }) => startOf(text))).map((line, at) => ({ ...line, at }));
  // Group the lines by the program that printed them, since programs that run in parallel interleave their output.
  const ordered = [...Map.groupBy(bare, ({ source }) => source).values()].flat();
  const placeOf = (row: number): number => ordered[row]?.at ?? -1;
  const { rows, hasBackground } = rowsOf(ordered.map(({ text }) => text));
  const outline = outlineOf(rows);
  const isWarnings = (at: number): boolean => rows[outline.roots[at] ?? at]?.tone === "warning";

  const odd = rows.map((row, at) => hasBackground && !row.isBackground && row.text !== "" && !isWarnings(at));
  const oddCounts = failed || odd.filter(Boolean).length <= Math.max(COMMON, rows.length * LONE_SHARE);
  const weights = rows.map((row, at) => {
    if (isQuiet(row) || lines[placeOf(at)]?.round) return 0;
    if (row.tone !== "none") return row.tone === "failure" ? 3 : 2;
    return Number(failed && DOUBT.test(row.text)) + 1.5 * Number(oddCounts && odd[at]);
  });
  const found = weights.flatMap((weight, at) => (weight > 0 ? [at] : []));
  const messageOf = (at: number): string => rows[at]?.message ?? "";
  const messageCounts = counted(found.map(messageOf));
  const rank = (at: number): number =>
    (weights[at] ?? 0) - ((messageCounts.get(messageOf(at)) ?? 0) >= COMMON ? 1.75 : 0);
  const isFirst = new Set(new Map(found.toReversed().map((at) => [messageOf(at), at])).values());
  // Where messages differ only in their numbers, one of each comes before the second of any.
  found.sort(
    (one, other) =>
      Number(isFirst.has(other)) - Number(isFirst.has(one)) || rank(other) - rank(one) || placeOf(one) - placeOf(other),
  );
  const explain = explainer(rows, outline);
  return found
    .slice(0, MAX_FAILURES)
    .map((at) => ({ at: placeOf(at), around: explain(at).map(placeOf), isPlain: weights[at] === 3 }));
}

function rowsOf(texts: readonly string[]): { rows: Row[]; hasBackground: boolean } {
  const rows = texts.map((text) => ({
    text,
    message: text.replace(/\d+/g, "0").trim(),
    tone: toneOf(text),
    isBackground: false,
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
  const counts = counted(forms);
  const common = forms.map((form) => form === "quiet:" || (counts.get(form) ?? 0) >= COMMON);
  const hasBackground = common.filter(Boolean).length > rows.length * 0.7;
  for (const [at, row] of rows.entries()) row.isBackground = hasBackground && common[at] === true;
  return { rows, hasBackground };
}
