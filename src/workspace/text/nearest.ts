import { distance } from "fastest-levenshtein";
import { clipLine, formatRow, splitLines } from "./lines.ts";

const PROBES = 3;
const COMPARED_CHARS = 120;
const MIN_SIMILARITY = 0.35;
const MAX_ROWS = 12;
const ROW_CHARS = 400;

function similarity(typed: string, line = ""): number {
  if (line.includes(typed)) return line === typed ? 1 : 0.9;
  const [a, b] = [typed.slice(0, COMPARED_CHARS), line.slice(0, COMPARED_CHARS)];
  const apart = distance(a, b);
  // `typed` may be only a part of its line, so the line's extra length counts for half.
  const extra = Math.max(0, b.length - a.length);
  return 1 - (apart - extra / 2) / (a.length + extra / 2);
}

/** Formats the rows of `text` that are most similar to `wanted`. Returns "" if none is similar enough. */
export function formatNearestRows(text: string, wanted: string): string {
  const lines = splitLines(text);
  const trimmed = lines.map((line) => line.trim());
  const typed = splitLines(wanted).map((line, at) => ({ line: line.trim(), at }));
  const probes = typed
    .filter(({ line }) => line !== "")
    .sort((a, b) => b.line.length - a.line.length)
    .slice(0, PROBES);
  let best = { start: 0, score: 0, top: 0 };
  for (let start = 1 - typed.length; start < lines.length; start++) {
    const scores = probes.map(({ line, at }) => similarity(line, trimmed[start + at]));
    const score = scores.reduce((sum, one) => sum + one ** 2, 0);
    if (score > best.score) best = { start, score, top: Math.max(...scores) };
  }
  if (best.top < MIN_SIMILARITY) return "";
  // For a long passage, show the part where it first differs.
  const differs = typed.findIndex(({ line, at }) => line !== trimmed[best.start + at]);
  const first = Math.max(0, best.start - 1 + (typed.length + 2 > MAX_ROWS ? Math.max(0, differs - 2) : 0));
  const end = Math.min(first + MAX_ROWS, best.start + typed.length + 1);
  return lines
    .slice(first, end)
    .map((line, i) => formatRow(first + i + 1, clipLine(line, ROW_CHARS)))
    .join("\n");
}
