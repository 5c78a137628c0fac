// After a fuzzy match, the text that the model did not change keeps the file's spacing and punctuation. That may differ
// from what the model typed, so the result tells it.
import { clipLine, formatRow, lineAt, splitLines } from "./lines.ts";
import type { Splice } from "./splice.ts";

const MAX_ROWS = 5;
const ROW_CHARS = 400;

export const NOT_EXACT = " (old_string was not exact)";

/**
 * Returns the note for a fuzzy match. Throws if the edit would change nothing although the file does not contain
 * `newText`.
 */
export function describeFuzzyMatch(name: string, text: string, splice: Splice, newText: string): string {
  if (splice.text === newText) return NOT_EXACT;
  if (splice.text === text.slice(splice.from, splice.to)) {
    throw new Error(
      `Nothing changed: ${name} differs from your text in spacing or look-alike characters. To change those, copy old_string exactly:\n${formatDifferingRows(text, splice, newText, (line) => line)}`,
    );
  }
  const rows = formatDifferingRows(text, splice, newText, (line) => line.replace(/\s+/g, ""), false);
  return rows ? ` (old_string was not exact, and the file's own characters were kept)\n${rows}` : NOT_EXACT;
}

/** Formats the rows of the edited text that equal no typed line, after `normalize` is applied to both. */
function formatDifferingRows(
  text: string,
  splice: Splice,
  typed: string,
  normalize: (line: string) => string,
  orAll = true,
): string {
  const { from, to } = splice;
  const start = from && text.lastIndexOf("\n", from - 1) + 1;
  const end = text.indexOf("\n", to);
  const whole = (text.slice(start, from) + splice.text + text.slice(to, end < 0 ? undefined : end)).split("\n");
  const typedLines = new Set(["", ...splitLines(typed).map(normalize)]);
  const lines = splitLines(splice.text).map((line, at) => ({ at, unlike: !typedLines.has(normalize(line)) }));
  const unlike = lines.filter((line) => line.unlike);
  const first = lineAt(text, from);
  return (unlike.length === 0 && orAll ? lines : unlike)
    .slice(0, MAX_ROWS)
    .map(({ at }) => formatRow(first + at, clipLine(whole[at] ?? "", ROW_CHARS)))
    .join("\n");
}
