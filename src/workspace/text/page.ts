import { plural } from "#cjh-core/toolkit";
import { MAX_LINE_CHARS, row } from "./lines.ts";

export interface Range {
  /** The first line, from 1. */
  offset: number;
  limit: number;
  maxChars: number;
}

/** The rows of a range, and how to go on. It holds one piece of the text at a time, and stops when it has enough. */
export async function pageOf(
  pieces: AsyncIterable<string> | Iterable<string>,
  { offset, limit, maxChars }: Range,
  total?: number,
): Promise<string> {
  const rows: string[] = [];
  let chars = 0;
  let number = 1;
  let line = { head: "", length: 0, endsInCr: false };
  const more = (): string => `${rows.join("\n")}\n[${total ? `Of ${total} lines. ` : ""}Go on with offset ${number}.]`;
  const finishLine = (length: number): boolean => {
    const next = row(number, line.head.slice(0, length), length);
    chars += next.length + 1;
    return chars <= maxChars && rows.push(next) > 0;
  };

  for await (const piece of pieces) {
    for (let at = 0; at < piece.length; ) {
      if (rows.length === limit) return more();
      const found = piece.indexOf("\n", at);
      const end = found < 0 ? piece.length : found;
      if (number >= offset && line.length <= MAX_LINE_CHARS) line.head += piece.slice(at, end);
      line.length += end - at;
      if (end > at) line.endsInCr = piece[end - 1] === "\r";
      if (found < 0) break;
      if (number >= offset && !finishLine(line.length - (line.endsInCr ? 1 : 0))) return more();
      line = { head: "", length: 0, endsInCr: false };
      number++;
      at = end + 1;
    }
  }
  if (line.length > 0 && number >= offset && !finishLine(line.length)) return more();
  const lines = line.length > 0 ? number : number - 1;
  if (lines === 0) return "[The file is empty.]";
  return rows.join("\n") || `[Offset ${offset} is past the end: the file has ${plural(lines, "line")}.]`;
}
