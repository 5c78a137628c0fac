export interface Codec {
  name: string;
  /** Throws on bytes that are not valid. */
  decode(bytes: Uint8Array): string;
  /** Returns a streaming decoder, which replaces invalid bytes with U+FFFD. */
  decoder(): (bytes: Uint8Array) => string;
  encode(text: string): Uint8Array;
}

export const UTF8: Codec = {
  name: "utf-8",
  decode: (bytes) => new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes),
  decoder() {
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    return (bytes) => decoder.decode(bytes, { stream: true });
  },
  encode: (text) => Buffer.from(text),
};

/** Byte-order marks. UTF-32LE's starts with UTF-16LE's, so it must come first. */
const BYTE_ORDER_MARKS = {
  "utf-8": "efbbbf",
  "utf-32le": "fffe0000",
  "utf-32be": "0000feff",
  "utf-16le": "fffe",
  "utf-16be": "feff",
};

/** The byte-order mark that `bytes` start with. */
export function findByteOrderMark(bytes: Buffer): { encoding: string; length: number } | undefined {
  const start = bytes.toString("hex", 0, 4);
  const found = Object.entries(BYTE_ORDER_MARKS).find(([, mark]) => start.startsWith(mark));
  return found && { encoding: found[0], length: found[1].length / 2 };
}

export async function loadCodec(label: string): Promise<Codec> {
  const name = label.trim().toLowerCase();
  if (/^utf[-_]?8(-sig)?$/.test(name)) return UTF8;
  const { default: iconv } = await import("iconv-lite");
  // iconv-lite also accepts base64 and hex, which are not text encodings.
  if (/base64|hex/.test(name) || !iconv.encodingExists(name as string)) {
    throw new Error(`"${label}" is not a known encoding. Some that are: gb18030, big5, shift_jis, euc-kr, latin1.`);
  }
  return {
    name,
    decode: (bytes) => iconv.decode(bytes, name, { fatal: true, stripBOM: false }),
    decoder() {
      const decoder = iconv.getDecoder(name, { stripBOM: false });
      return (bytes) => decoder.write(bytes);
    },
    encode: (text) => iconv.encode(text, name, { addBOM: false }),
  };
}

/** Returns undefined if the bytes are not valid in the encoding. */
export function tryDecode(codec: Codec, bytes: Uint8Array): string | undefined {
  try {
    return codec.decode(bytes);
  } catch {
    return undefined;
  }
}

/** Throws if the encoding cannot represent `text` exactly. */
export function encodeExactly(codec: Codec, text: string): Uint8Array {
  const bytes = codec.encode(text);
  if (tryDecode(codec, bytes) === text) return bytes;
  const culprit = [...text].find((character) => tryDecode(codec, codec.encode(character)) !== character);
  throw new Error(
    `The file's encoding, ${codec.name}, cannot hold ${JSON.stringify(culprit ?? text)}. Nothing was changed: use an escape, or convert the file first.`,
  );
}

/**
 * Decodes UTF-8, or the encoding that a byte-order mark names, and converts CRLF to LF. Returns undefined for other
 * bytes.
 */
export async function decodePlainText(bytes: Buffer): Promise<string | undefined> {
  const mark = findByteOrderMark(bytes);
  const text = tryDecode(await loadCodec(mark?.encoding ?? "utf-8"), bytes.subarray(mark?.length));
  return text?.includes("\0") ? undefined : text?.replaceAll("\r\n", "\n");
}
