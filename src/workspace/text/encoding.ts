export interface Codec {
  name: string;
  /** Throws on bytes that are not valid. */
  decode(bytes: Uint8Array): string;
  /** Returns a function that takes the bytes piece by piece, and puts U+FFFD for those that are not valid. */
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

/** UTF-32LE's mark starts with UTF-16LE's, so it comes first. */
const MARKS = {
  "utf-8": "efbbbf",
  "utf-32le": "fffe0000",
  "utf-32be": "0000feff",
  "utf-16le": "fffe",
  "utf-16be": "feff",
};

/** The byte-order mark that `bytes` start with. */
export function markOf(bytes: Buffer): { encoding: string; length: number } | undefined {
  const start = bytes.toString("hex", 0, 4);
  const found = Object.entries(MARKS).find(([, mark]) => start.startsWith(mark));
  return found && { encoding: found[0], length: found[1].length / 2 };
}

export async function codecOf(label: string): Promise<Codec> {
  const name = label.trim().toLowerCase();
  if (/^utf[-_]?8(-sig)?$/.test(name)) return UTF8;
  const { default: iconv } = await import("iconv-lite");
  // The library knows base64 and hex too, in which an edit would mean something else.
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

/** Undefined where the bytes are not valid. */
export function decoded(codec: Codec, bytes: Uint8Array): string | undefined {
  try {
    return codec.decode(bytes);
  } catch {
    return undefined;
  }
}

/** Refuses text that would not read back the same. */
export function encoded(codec: Codec, text: string): Uint8Array {
  const bytes = codec.encode(text);
  if (decoded(codec, bytes) === text) return bytes;
  const culprit = [...text].find((character) => decoded(codec, codec.encode(character)) !== character);
  throw new Error(
    `The file's encoding, ${codec.name}, cannot hold ${JSON.stringify(culprit ?? text)}. Nothing was changed: use an escape, or convert the file first.`,
  );
}

/** UTF-8, or what a byte-order mark says, with LF line ends. Undefined for any other bytes. */
export async function plainTextOf(bytes: Buffer): Promise<string | undefined> {
  const mark = markOf(bytes);
  const text = decoded(await codecOf(mark?.encoding ?? "utf-8"), bytes.subarray(mark?.length));
  return text?.includes("\0") ? undefined : text?.replaceAll("\r\n", "\n");
}
