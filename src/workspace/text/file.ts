import { isAscii, isUtf8 } from "node:buffer";
import type { Stats } from "node:fs";
import { mimeOf } from "../attachment.ts";
import { bytesOf, MIB, sizeOf } from "./disk.ts";
import { type Codec, codecOf, decoded, markOf } from "./encoding.ts";
import { withLf } from "./lines.ts";
import { asShown, type StoredCell } from "./notebook.ts";
import type { Target } from "./target.ts";
import { hashOf, recordOf, type Version } from "./versions.ts";

export const MAX_EDIT_BYTES = 64 * MIB;
export const SNIFF_BYTES = 8192;

/** How a file's bytes become text. */
export interface Format {
  codec: Codec;
  markLength: number;
  /** The encoding's name, if the model had to specify it. */
  chosen?: string;
}

export interface TextFile extends Format, Version {
  bytes: Buffer;
  /** The text with its original line endings and without a byte-order mark. */
  raw: string;
  /** The text with LF line endings. For a notebook that is shown as cells, it is the text of the cells. */
  text: string;
  notebook?: { json: TextFile; cells: StoredCell[] };
}

/** Determines a file's encoding, or returns undefined for a binary file. `bytes` may be just the start of the file. */
export async function formatOf(target: Target, bytes: Buffer, asked?: string): Promise<Format | undefined> {
  const mark = markOf(bytes);
  if (mark) return { codec: await codecOf(mark.encoding), markLength: mark.length };
  const chosen = asked || heldEncoding(target, bytes);
  if (!chosen && isBinary(bytes)) return undefined;
  return { codec: await codecOf(chosen ?? "utf-8"), markLength: 0, chosen };
}

/** Valid UTF-8 with a stray NUL far into it, as in a log after a crash, still counts as text. */
const isBinary = (bytes: Buffer): boolean =>
  bytes.subarray(0, SNIFF_BYTES).includes(0) || (bytes.includes(0) && !isUtf8(bytes));

/** The PDF format allows up to 1,024 other bytes before its header. */
export const isPdf = (path: string, bytes: Buffer): boolean =>
  mimeOf(bytes) === "application/pdf" || (/\.pdf$/i.test(path) && /%PDF-\d/.test(bytes.toString("latin1", 0, 1030)));

/**
 * Returns the encoding that the model chose earlier for this file, unless the file has since been converted to UTF-8.
 */
function heldEncoding(target: Target, bytes: Buffer): string | undefined {
  const { chosen } = recordOf(target);
  const converted = chosen && !isAscii(bytes) && isUtf8(bytes) && hashOf([bytes]) !== chosen.hash;
  return converted ? undefined : chosen?.encoding;
}

/** Returns undefined if the bytes are not valid in that format. */
export function textFileOf(bytes: Buffer, { codec, markLength, chosen }: Format): TextFile | undefined {
  const raw = decoded(codec, bytes.subarray(markLength));
  if (raw === undefined) return undefined;
  return { codec, markLength, chosen, bytes, raw, text: withLf(raw), hash: hashOf([bytes]) };
}

export function notDecodable({ name }: Target, { codec, markLength }: Format): Error {
  const next = markLength
    ? "It has that encoding's byte-order mark, so it is damaged: use bash."
    : "Call read_file with its encoding, such as gb18030, big5, shift_jis or latin1, which then holds for this file; utf-8 reads past a few bad bytes.";
  return new Error(`${name} is not valid ${codec.name.toUpperCase()}. ${next}`);
}

export async function formatToEdit(target: Target, bytes: Buffer): Promise<Format> {
  const format = await formatOf(target, bytes);
  if (!format) throw new Error(`${target.name} is a binary file, and only text can be changed. Use bash.`);
  return format;
}

export async function loadToEdit(target: Target, { size }: Stats): Promise<TextFile> {
  const bytes = size > MAX_EDIT_BYTES ? undefined : bytesOf(target.path, MAX_EDIT_BYTES + 1);
  if (!bytes || bytes.length > MAX_EDIT_BYTES) {
    throw new Error(`${target.name} is over ${sizeOf(MAX_EDIT_BYTES)}, the most that can be edited. Use bash.`);
  }
  // A PDF's source can be edited where it is valid text, or once it has been read with an encoding.
  if (isPdf(target.path, bytes) && !isUtf8(bytes) && !recordOf(target).chosen)
    throw new Error(`${target.name} is a PDF, whose text can be read but not changed. Use a PDF program with bash.`);
  const format = await formatToEdit(target, bytes);
  const file = textFileOf(bytes, format);
  if (!file) throw notDecodable(target, format);
  return asShown(target.path, file);
}
