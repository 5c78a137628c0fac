import { type DiffRow, diffRows } from "../../markdown/diff.ts";
import type { Line, Span } from "./line.ts";
import { beside, wrap } from "./wrap.ts";

/** The line numbers are left out if the text would otherwise get fewer cells than this. */
const LEAST_CELLS = 12;

export function diffLines(unifiedDiff: string, width: number): Line[] {
  return diffRows(unifiedDiff).flatMap((row) => diffRowLines(row, width));
}

export function diffRowLines({ sign, number, text }: DiffRow, width: number): Line[] {
  const gutter = width - number.length - 3 < LEAST_CELLS ? "" : `${number} `;
  const first: Span[] = [
    { text: gutter, tone: "muted" },
    { text: `${sign ?? " "} `, tone: sign === "+" ? "good" : "bad" },
  ];
  const spans: Span[] = [{ text, tone: sign === "+" || sign === "-" ? "text" : "muted" }];
  const lines = beside(width, first, [{ text: " ".repeat(gutter.length + 2) }], (room) => wrap(spans, room));
  const back = sign === "+" ? "added" : sign === "-" ? "removed" : undefined;
  return back ? lines.map((line) => ({ ...line, back })) : lines;
}
