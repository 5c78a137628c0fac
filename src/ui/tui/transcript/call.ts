import { isObject, type Json, type JsonObject, parseJson } from "../../../core/json.ts";
import { countLines, oneLine, plural, tailOf } from "../../../core/text.ts";
import type { Diff } from "../../../core/tool.ts";
import { asShown } from "../../../tools/shell/clean.ts";
import { type DiffRow, diffRowLines, diffRows } from "../text/diff.ts";
import type { Line, Span, Tone } from "../text/line.ts";
import { beside, cellsOf, clip, indented } from "../text/wrap.ts";
import { Card, moreLines, type Part, part, textParts } from "./card.ts";

interface Result {
  text: string;
  isError?: boolean;
  diff?: Diff;
}

const BAR: Span[] = [{ text: "  │ ", tone: "border" }];
const TAIL_CHARS = 8000;
const LIVE_ROWS = 5;
const FAILURE_ROWS = 3;
const DIFF_ROWS = 12;
const DIFF_ROWS_A_PART = 50;
/** The outcome makes way rather than leave the name and gist less than this. */
const LEAST_CELLS = 16;
const EXIT = /^\[exit (\d+)\]$\n?/m;

export class CallCard extends Card {
  readonly #name: string;
  /** A stored call's are JSON text, and are parsed only if it is ever seen. */
  readonly #args: JsonObject | string;
  #output = "";
  #result?: Result;
  #hasEnded = false;

  constructor(name: string, args: JsonObject | string) {
    super();
    this.#name = name;
    this.#args = args;
  }

  override get canFold(): boolean {
    return true;
  }

  addOutput(text: string): void {
    this.#output = tailOf(this.#output + text, TAIL_CHARS);
    this.changed();
  }

  answer(result: Result): void {
    this.#result = result;
    this.#output = "";
    this.changed();
  }

  override end(): void {
    this.#hasEnded = true;
    this.changed();
  }

  protected divide(): Part[] {
    const { name, args } = innerCall(this.#name, objectOf(this.#args));
    const result = this.#result;
    const diff = result?.diff ? diffRows(result.diff.unified_diff) : [];
    const isPlain = name === "!" && this.isOpen && !result?.isError;
    const outcome = isPlain ? "" : result ? outcomeOf(result, diff) : this.#hasEnded ? "interrupted" : "";
    const parts = [part((width) => [headingOf(this.#mark(), name, gistOf(args), outcome, width)])];
    // An escape sequence that has only half arrived would show as text.
    const output = asShown(this.#output.replace(/\x1b(\[[\d;?]*)?$/, ""));
    if (this.isOpen)
      return parts.concat(
        name === "!" ? [] : textParts(argumentsText(args), { tone: "muted" }),
        wholeDiff(diff),
        textParts((result?.text ?? output).trimEnd(), {}, behindBar),
      );
    if (!result) parts.push(tail(output, LIVE_ROWS, "muted"));
    else if (result.isError) parts.push(tail(tailOf(result.text, TAIL_CHARS).replace(EXIT, ""), FAILURE_ROWS, "bad"));
    else if (diff.length > 0) parts.push(part((width) => indented(width, (room) => startOfDiff(diff, room))));
    return parts;
  }

  #mark(): Span {
    if (!this.#result) return this.#hasEnded ? { text: "✗ ", tone: "warning" } : { text: "● ", tone: "accent" };
    return this.#result.isError ? { text: "✗ ", tone: "bad" } : { text: "✓ ", tone: "good" };
  }
}

function objectOf(args: Json | undefined): JsonObject {
  const value = typeof args === "string" ? parseJson(args) : args;
  return isObject(value) ? value : {};
}

function innerCall(outer: string, all: JsonObject): { name: string; args: JsonObject } {
  const { name, args, ...others } = all;
  if (outer !== "use_tool" || typeof name !== "string") return { name: outer, args: all };
  return { name, args: objectOf(args ?? others) };
}

/** The argument that says most about a call. */
function gistOf(args: JsonObject): string {
  const { command, pattern, path, url, query } = args;
  if (typeof pattern === "string" && typeof path === "string") return `${pattern} in ${path}`;
  return [command, pattern, path, url, query, ...Object.values(args)].find((value) => typeof value === "string") ?? "";
}

function outcomeOf({ text, isError }: Result, diff: DiffRow[]): string {
  if (isError && /^\[?Interrupted\b/m.test(tailOf(text, TAIL_CHARS))) return "interrupted";
  if (isError && text.startsWith("Not run")) return "not run";
  if (isError) return EXIT.exec(tailOf(text, TAIL_CHARS))?.[0].trim().slice(1, -1) ?? "failed";
  const count = (sign: string): number => diff.filter((row) => row.sign === sign).length;
  if (diff.length > 0) return `+${count("+")} −${count("-")}`;
  const lines = countLines(text.trimEnd());
  return lines === 1 && text.length <= 30 ? text.trim() : lines > 0 ? plural(lines, "line") : "";
}

function headingOf(mark: Span, name: string, gist: string, outcome: string, width: number): Line {
  const fitted = clip([{ text: outcome && ` · ${outcome}`, tone: "muted" }], width);
  const end = width - cellsOf(fitted) >= LEAST_CELLS ? fitted : [];
  const start = [mark, { text: name, bold: true }, { text: gist && ` ${oneLine(gist, width * 2)}` }];
  return { spans: [...clip(start, width - cellsOf(end)), ...end] };
}

function argumentsText(args: JsonObject): string {
  return Object.entries(args)
    .map(([key, value]) => {
      const text = typeof value === "string" ? value.trimEnd() : JSON.stringify(value);
      return `${key}:${text.includes("\n") ? "\n" : " "}${text}`;
    })
    .join("\n");
}

function behindBar(width: number, layOut: Part): Line[] {
  return beside(width, BAR, BAR, layOut);
}

function tail(text: string, rows: number, tone: Tone): Part {
  const last = text
    .split(/\r?\n/)
    .filter((line) => line.trim())
    .slice(-rows);
  return part((width) => behindBar(width, (room) => last.map((text) => ({ spans: clip([{ text, tone }], room) }))));
}

function wholeDiff(diff: DiffRow[]): Part[] {
  return Array.from({ length: Math.ceil(diff.length / DIFF_ROWS_A_PART) }, (_, index) => {
    const rows = diff.slice(index * DIFF_ROWS_A_PART, (index + 1) * DIFF_ROWS_A_PART);
    return part((width) => indented(width, (room) => rows.flatMap((row) => diffRowLines(row, room))));
  });
}

function startOfDiff(diff: DiffRow[], width: number): Line[] {
  const lines: Line[] = [];
  for (const [index, row] of diff.entries()) {
    const rows = diffRowLines({ ...row, text: row.text.slice(0, TAIL_CHARS) }, width);
    const room = DIFF_ROWS - lines.length;
    lines.push(...rows.slice(0, room));
    if (rows.length > room) return [...lines, moreLines(diff.length - index, width)];
  }
  return lines;
}
