import type { Stats } from "node:fs";
import { setImmediate } from "node:timers/promises";
import type { ToolOutput, View } from "#cjh-core";
import { countLines } from "#cjh-core/toolkit";
import { attach, MAX_ATTACHED_BYTES, mimeOf } from "../attachment.ts";
import { bytesOf, chunksOf, MIB, sizeOf, statOfExisting } from "./disk.ts";
import { type Format, formatOf, isPdf, MAX_EDIT_BYTES, notDecodable, SNIFF_BYTES, textFileOf } from "./file.ts";
import { asShown, isNotebook } from "./notebook.ts";
import { thinned } from "./numbering.ts";
import { pageOf, type Range } from "./page.ts";
import { shownWith } from "./shown.ts";
import type { Target } from "./target.ts";
import { announce, hashOf } from "./versions.ts";

const WHOLE_LINES = 400;
const MAX_RANGE_LINES = 2000;
const PAGE_CHARS = 50_000;
/**
 * The page size when the model gives a `limit`. It fits the longest range of typical source, since a shorter page would
 * only cause another read.
 */
const ASKED_PAGE_CHARS = 100_000;
/** A larger file is streamed. */
const MAX_HELD_BYTES = 4 * MIB;
const CHUNKS_BETWEEN_PAUSES = 64;
const SQLITE_HEADER = "SQLite format 3\0";

interface Request {
  offset?: number;
  limit?: number;
  column?: number;
  encoding?: string;
}

export async function read(target: Target, request: Request): Promise<ToolOutput> {
  const { path, name } = target;
  const { encoding } = request;
  const stats = await statOfExisting(target);
  const bytes = bytesOf(path, stats.size > MAX_HELD_BYTES ? SNIFF_BYTES : MAX_HELD_BYTES + 1);
  if (bytes.toString("latin1", 0, SQLITE_HEADER.length) === SQLITE_HEADER) {
    const { sqliteView } = await import("./sqlite.ts");
    return { content: `${name}: ${sqliteView(path, stats.size)}` };
  }
  const mime = mimeOf(bytes);
  if (mime?.startsWith("image/")) {
    if (stats.size > MAX_ATTACHED_BYTES)
      throw new Error(`${name} is an image of ${sizeOf(stats.size)}. Scale it down to under 20 MB.`);
    const { file, label } = await attach(name, mime, bytesOf(path, MAX_ATTACHED_BYTES));
    return { content: label, files: [file] };
  }
  const range = rangeOf(request);
  if (isPdf(path, bytes) && encoding !== "latin1") {
    const { readPdf } = await import("./pdf.ts");
    return { content: await readPdf(target, stats, range), view: { path: name } };
  }
  const format = await formatOf(target, bytes, encoding);
  if (!format)
    return { content: `${name} is a binary file of ${sizeOf(stats.size)}. If it is text, give its encoding.` };

  if (isNotebook(path)) return readNotebook(target, stats, format, range);
  if (Math.max(stats.size, bytes.length) > MAX_HELD_BYTES) return readStreamed(target, stats, format, range);
  const file = textFileOf(bytes, format);
  // If the encoding is known, a few invalid bytes, as in a truncated log, should not make the rest unreadable.
  if (!file && (format.chosen || format.markLength)) return readStreamed(target, stats, format, range);
  if (!file) throw notDecodable(target, format);

  const total = countLines(file.text);
  const outline = isRanged(request) || total <= WHOLE_LINES ? undefined : await outlineOrNothing(path, file.text);
  const view = outline ?? (await pageOf([file.raw], range, { total }));
  const { label, state } = announce(target, file, true, shownWith(target, file.hash, view, total));
  const rows = outline ?? thinned(target, view);
  const lines = outline ? undefined : linesShown(view, range);
  return { ...shownAs(target, label, rows, lines), state: rows === view ? state : { ...state, thinned: true } };
}

const isRanged = ({ offset, limit, column }: Request): boolean => offset !== undefined || Boolean(limit || column);

function rangeOf(request: Request): Range {
  const { offset, limit, column } = request;
  const lines = isRanged(request) ? Math.min(limit || Infinity, MAX_RANGE_LINES) : WHOLE_LINES;
  return { offset: offset || 1, limit: column ? 1 : lines, column, maxChars: limit ? ASKED_PAGE_CHARS : PAGE_CHARS };
}

function linesShown(page: string, { offset }: Range): View["lines"] {
  const last = page.match(/^\d+(?=:)/gm)?.at(-1);
  return last ? [offset, Number(last)] : undefined;
}

/** Reads a notebook as its cells with their outputs, or as JSON if it is damaged. Base64 data is hidden in both. */
async function readNotebook(target: Target, { size }: Stats, format: Format, range: Range): Promise<ToolOutput> {
  if (size > MAX_EDIT_BYTES) {
    throw new Error(
      `${target.name} is a notebook of ${sizeOf(size)}, over the limit of ${sizeOf(MAX_EDIT_BYTES)}. Print its cells with bash: jq -r '.cells[].source[]'.`,
    );
  }
  const { describeOutputs, HOW_TO_EDIT, hideBase64, hideDataUrls } = await import("./notebook-view.ts");
  const json = textFileOf(bytesOf(target.path, MAX_EDIT_BYTES), format);
  if (!json) throw notDecodable(target, format);
  const file = asShown(target.path, json);
  const total = countLines(file.text);
  const text = file.notebook ? hideDataUrls(file.text) : hideBase64(file.text);
  const page = await pageOf([text], range, { total, notes: describeOutputs(file.notebook?.cells ?? []) });
  const rowsOnly = page.replace(/\n\[[^\n]*/g, "");
  const { label, state } = announce(target, file, true, shownWith(target, file.hash, rowsOnly, total));
  const note = file.notebook
    ? HOW_TO_EDIT
    : "[This is not a valid notebook of format 4, so it is shown as it is stored.]";
  return { ...shownAs(target, label, `${note}\n${page}`, linesShown(page, range)), state };
}

function shownAs({ name }: Target, label: string, rows: string, lines?: View["lines"]): ToolOutput {
  const ifKnown = `${label} is unchanged: an earlier read, above, has these lines.`;
  return { content: `${label}\n${rows}`, view: { path: name, lines }, ifKnown };
}

/** If the parser cannot load, the caller shows the first page instead. */
async function outlineOrNothing(path: string, text: string): Promise<string | undefined> {
  const { outlineView } = await import("./outline.ts");
  return outlineView(path, text).catch(() => undefined);
}

async function readStreamed(target: Target, stats: Stats, format: Format, range: Range): Promise<ToolOutput> {
  // A file that is too large to edit gets its tag from its size and time, to avoid reading all of it.
  const hash = hashOf(
    stats.size > MAX_EDIT_BYTES || !stats.size ? [`${stats.size} ${stats.mtimeMs}`] : chunksOf(target.path),
  );
  const page = await pageOf(piecesOf(target, format), range);
  const { label, state } = announce(target, { hash, chosen: format.chosen }, true, shownWith(target, hash, page));
  const warning = page.includes("\uFFFD")
    ? `\n[\uFFFD stands for bytes that are not valid ${format.codec.name}. If the file has another encoding, give it.]`
    : "";
  return { ...shownAs(target, label, page + warning), state };
}

async function* piecesOf({ path, context }: Target, { codec, markLength }: Format): AsyncGenerator<string> {
  const decode = codec.decoder();
  let chunks = 0;
  for (const chunk of chunksOf(path, markLength)) {
    yield decode(chunk);
    if (++chunks % CHUNKS_BETWEEN_PAUSES > 0) continue;
    await setImmediate();
    context.signal.throwIfAborted();
  }
}
