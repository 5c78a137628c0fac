import { headOf } from "#cjh-core/toolkit";

export const MAX_LINE_CHARS = 2000;
/** Work that makes an object for each line is bounded by this, since short lines take many times their own size. */
export const MAX_SPLIT_LINES = 200_000;

export const withLf = (text: string): string => text.replaceAll("\r\n", "\n");

/** Without their ends. A final line end starts no line. */
export function linesOf(text: string): string[] {
  const lines = text.split("\n");
  if (lines.at(-1) === "") lines.pop();
  return lines;
}

/** As `linesOf`, but one at a time. */
export function* eachLine(text: string): Generator<string> {
  for (let start = 0; start < text.length; ) {
    const found = text.indexOf("\n", start);
    const end = found < 0 ? text.length : found;
    yield text.slice(start, end);
    start = end + 1;
  }
}

/** The offset that is `count` lines after the line at `from`, or else the text's end. */
export function skipLines(text: string, from: number, count: number): number {
  let at = from;
  for (let left = count; left > 0 && at < text.length; left--) at = text.indexOf("\n", at) + 1 || text.length;
  return at;
}

export const linesWithEnds = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

export function occurrences(text: string, part: string): number {
  let count = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + part.length)) count++;
  return count;
}

export const lineAt = (text: string, offset: number): number => occurrences(text.slice(0, offset), "\n") + 1;

/** The end that most lines have. */
export function lineEndOf(text: string): "\n" | "\r\n" | undefined {
  const ends = occurrences(text, "\n");
  if (ends === 0) return undefined;
  return occurrences(text, "\r\n") * 2 > ends ? "\r\n" : "\n";
}

export const spanOf = (first: number, last: number): string =>
  last > first ? `lines ${first}-${last}` : `line ${first}`;

/** A line as the model sees it. `length` is the whole line's, where `text` is only its start. */
export function row(number: number, text: string, length = text.length, width = MAX_LINE_CHARS): string {
  const head = headOf(text, width);
  return `${number}:${head}${restOfLineMark(number, head.length, length)}`;
}

/** Says how to read what follows the first `shown` characters of a line. Empty where nothing does. */
export function restOfLineMark(number: number, shown: number, length: number): string {
  return shown < length ? `[… ${length - shown} more characters: read offset ${number}, column ${shown + 1}]` : "";
}

/** Finds the marks that `restOfLineMark` makes. */
export const REST_OF_LINE_MARK = /\[… (?<missing>\d+) more characters: read offset \d+, column (?<column>\d+)\]/g;

/** Stands for `count` characters inside a line that are not shown. */
export const cutMark = (count: number): string => `[… ${count} characters cut …]`;

/** Marks where a line was clipped. A bare ellipsis could not be told from a file's own, and be kept out of it. */
export const CLIP_MARK = "[…cut…]";

export const clipLine = (text: string, width: number): string =>
  text.length > width ? headOf(text, width - CLIP_MARK.length) + CLIP_MARK : text;
