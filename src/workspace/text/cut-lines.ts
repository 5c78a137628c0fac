// A model may retype a long line only as far as a read showed it, without the truncation marker. That would lose the
// rest of the line.

import type { ToolContext } from "#cjh-core";
import { MAX_LINE_CHARS, REST_OF_LINE_MARK } from "./lines.ts";

/** How many characters at the end of a line are compared to recognise where it was truncated. */
const END_CHARS = 30;
const LONG_LINE = new RegExp(`^.{${MAX_LINE_CHARS / 2},}`, "gm");

/** The last characters of a line, without an ellipsis that was typed in place of the mark. */
const endOf = (line: string): string =>
  line
    .slice(-4 * END_CHARS)
    .replace(/\s*(\[?(\.{3}|…)\]?)?\s*$/, "")
    .slice(-END_CHARS);

/** Throws if a line of `text`, which is about to be written, ends exactly where an earlier read truncated a line. */
export function refuseCutLine(text: string, context: ToolContext): void {
  const linesByEnd = Map.groupBy(text.match(LONG_LINE) ?? [], endOf);
  if (linesByEnd.size === 0) return;
  for (const { type, text: shown } of context.history?.() ?? []) {
    if (type === "assistant") continue;
    for (const { index, groups = {} } of shown.matchAll(REST_OF_LINE_MARK)) {
      const end = endOf(shown.slice(0, index));
      const [shownChars, missingChars] = [Number(groups.column) - 1, Number(groups.missing)];
      // A complete line that repeats itself, such as a row of zeros, may end the same way. Its length then decides.
      const isCut = (line: string): boolean =>
        line.indexOf(end) === line.lastIndexOf(end) || line.length < shownChars + missingChars / 2;
      if (!linesByEnd.get(end)?.some(isCut)) continue;
      throw new Error(
        `Refused: a line of ${shownChars + missingChars} characters would end at "${end}", where a read cut it, and lose the rest. Use edit to change a part of it, or read the whole line with its offset and limit 1.`,
      );
    }
  }
}
