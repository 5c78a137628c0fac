import type { Stats } from "node:fs";
import { append } from "../../platform/in-place.ts";
import { displayPath } from "../paths.ts";
import { create } from "./atomic.ts";
import { answer, type Change, planSplices, refuseCopiedText, refuseReadOnly, saving } from "./change.ts";
import { diffOf, shortened } from "./diff.ts";
import { bytesOf, fileAbove, sizeOf, statOf, statOfExisting } from "./disk.ts";
import { encoded, markOf, UTF8 } from "./encoding.ts";
import { formatToEdit, loadToEdit, MAX_EDIT_BYTES, SNIFF_BYTES, type TextFile } from "./file.ts";
import { lineEndOf, withLf } from "./lines.ts";
import { formatCell, isNotebook, parseCells } from "./notebook.ts";
import { createNotebook, isCellText, refuseBrokenNotebook } from "./notebook-edit.ts";
import { unseenLoss } from "./shown.ts";
import { spliced } from "./splice.ts";
import type { Target } from "./target.ts";
import { hashOf, recordOf } from "./versions.ts";

const MAX_SHOWN_DIFF_CHARS = 3000;

const withoutMark = (content: string): string => content.replace(/^\uFEFF/, "");

export async function planWrite(target: Target, content: string): Promise<Change> {
  const stats = statOf(target);
  if (!stats) return planCreate(target, toStoredForm(target, content));
  refuseReadOnly(target, stats);
  const file = await loadToEdit(target, stats);
  refuseUnknown(target, file);
  const text = file.markLength ? withoutMark(content) : content;
  const replaceWhole = (old: TextFile, fresh: string): Change =>
    planSplices(target, old, [{ from: 0, to: old.text.length, text: fresh }], { whole: true });
  if (!file.notebook || isCellText(text)) {
    const change = replaceWhole(file, file.notebook ? text : toStoredForm(target, text));
    return refusalOfLoss(target, file, text) ?? change;
  }
  // The model has given a notebook's JSON.
  const change = replaceWhole(file.notebook.json, text);
  return refusalOfLoss(target, file, (parseCells(text) ?? []).map(formatCell).join("")) ?? change;
}

/** A new notebook may be given as the text of its cells. */
function toStoredForm(target: Target, content: string): string {
  if (!isNotebook(target.path) || !isCellText(content)) return content;
  refuseCopiedText(target, "", [{ from: 0, to: 0, text: content }]);
  return createNotebook(content);
}

/**
 * Refuses a write that would lose many unread lines. The refusal is recorded, so that repeating the same call succeeds.
 */
function refusalOfLoss(target: Target, file: TextFile, text: string): Change | undefined {
  const { shown } = recordOf(target);
  const content = shown && unseenLoss(shown, file.text, text);
  if (!content) return undefined;
  const [key, call] = [`refused:${target.path}`, hashOf([file.hash, text])];
  if (target.context.state(key) === call) return undefined;
  return { apply: async () => ({ content, isError: true, state: { [key]: call } }) };
}

function planCreate(target: Target, content: string): Change {
  const obstacle = fileAbove(target.path);
  if (obstacle) {
    throw new Error(`${target.name} cannot be made: ${displayPath(target.place, obstacle)} is a file, not a folder.`);
  }
  refuseCopiedText(target, "", [{ from: 0, to: 0, text: content }]);
  const bytes = Buffer.from(encoded(UTF8, content));
  const raw = withoutMark(content);
  if (isNotebook(target.path)) refuseBrokenNotebook(target.name, "", raw);
  const markLength = markOf(bytes)?.length ?? 0;
  const file: TextFile = { codec: UTF8, markLength, bytes, raw, text: withLf(raw), hash: hashOf([bytes]) };
  const diff = diffOf(target.name, "", file.text);
  return {
    diff,
    async apply() {
      saving(target, () => create(target.path, bytes));
      return { ...(await answer(target, undefined, file)), diff };
    },
  };
}

/** Throws unless the model has read or written the file's current version. */
function refuseUnknown(target: Target, file: TextFile): void {
  const { known } = recordOf(target);
  if (known === file.hash) return;
  const { name, texts } = target;
  if (!known) throw new Error(`${name} exists and was not read, so it was not replaced. Read it first, or use edit.`);
  const old = texts.get(known);
  const diff = old === undefined || old === file.text ? "" : diffOf(name, old, file.text).unified_diff;
  const hunks = shortened(diff.slice(diff.indexOf("\n@@")), MAX_SHOWN_DIFF_CHARS).trimEnd();
  throw new Error(`${name} has changed since you read it, so it was not replaced. Read it again, or use edit.${hunks}`);
}

export async function planAppend(target: Target, content: string): Promise<Change> {
  const stats = await statOfExisting(target, " write_file creates a file.");
  refuseReadOnly(target, stats);
  if (stats.size > MAX_EDIT_BYTES && !isNotebook(target.path)) return planAppendToLarge(target, stats, content);
  const before = await loadToEdit(target, stats);
  const splices = [{ from: before.text.length, to: before.text.length, text: content }];
  if (isNotebook(target.path)) return planSplices(target, before, splices);
  refuseCopiedText(target, before.text, splices);
  const after = spliced(before, splices);
  const diff = diffOf(target.name, before.text, after.text);
  return {
    diff,
    async apply() {
      saving(target, () => append(target.path, after.bytes.subarray(before.bytes.length)));
      return { ...(await answer(target, before, after)), diff };
    },
  };
}

/** Appends to a file that is too large to load. Its encoding and line ending are inferred from its first bytes. */
async function planAppendToLarge(target: Target, { size }: Stats, content: string): Promise<Change> {
  const start = bytesOf(target.path, SNIFF_BYTES);
  const { codec } = await formatToEdit(target, start);
  const text = withLf(content);
  refuseCopiedText(target, "", [{ from: 0, to: 0, text }]);
  const bytes = encoded(codec, text.replaceAll("\n", lineEndOf(codec.decoder()(start)) ?? "\n"));
  const diff = diffOf(target.name, "", text);
  return {
    diff,
    async apply() {
      saving(target, () => append(target.path, bytes));
      return { content: `${target.name} appended to; it has ${sizeOf(size + bytes.length)}`, diff };
    },
  };
}
