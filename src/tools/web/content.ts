import { getEncoding } from "encoding-sniffer/sniffer";
import { type HttpReply, isMedia, MAX_BYTES } from "./http.ts";

/** How many bytes are searched for `<meta charset>`. The standard's 1,024 bytes miss it on many real pages. */
const META_BYTES = 16_384;
const BOM_BYTES = 3;

export interface ReadOptions {
  /** Whether to keep a page's navigation. */
  whole?: boolean;
  encoding?: string;
}

export interface PageContent {
  text: string;
  /** Notes for the model on how the text was produced. */
  notes: string[];
  /** Whether getting the text would require running scripts or reading a PDF. */
  needsBrowser?: boolean;
}

/**
 * Converts a reply's body to text. HTML becomes Markdown, other text is unchanged, and binary data is only described.
 */
export async function extractContent(
  reply: HttpReply,
  url: URL,
  options: ReadOptions,
  signal: AbortSignal,
): Promise<PageContent> {
  const { bytes, contentType, isTruncated } = reply;
  const type = contentType.split(";")[0]?.trim().toLowerCase() ?? "";
  const start = bytes.toString("latin1", 0, 200);
  const isHtml = type ? /^(text\/html|application\/xhtml)/.test(type) : /<(!doctype html|html)/i.test(start);
  const encoding =
    options.encoding ??
    getEncoding(bytes, {
      transportLayerEncodingLabel: contentType.match(/charset\s*=\s*["']?([\w:.-]+)/i)?.[1],
      defaultEncoding: "utf-8",
      maxBytes: isHtml || type.endsWith("xml") ? META_BYTES : BOM_BYTES,
    });
  const text = decode(bytes, encoding, isTruncated);
  const isPdf = type === "application/pdf" || start.startsWith("%PDF-");
  if (isMedia(type) || isPdf || (!isHtml && text.slice(0, 8000).includes("\0"))) {
    const named = `A binary file (${type || "no type given"}), not shown. To use it, download it with bash.`;
    return { text: named, notes: [], needsBrowser: isPdf };
  }
  const content = isHtml
    ? await (await import("./page.ts")).readPage(text, url, !!options.whole, signal)
    : { text, notes: [] };
  const notes: string[] = [...content.notes];
  if (isTruncated)
    notes.push(`Cut: only the first ${MAX_BYTES / 1e6} MB were read. For all of it, download it with bash`);
  if (content.text.includes("\uFFFD"))
    notes.push(`Some bytes are not ${encoding}. If garbled, give encoding, such as "gbk"`);
  return { ...content, notes };
}

function decode(bytes: Buffer, encoding: string, isCut: boolean): string {
  try {
    return new TextDecoder(encoding as Bun.Encoding).decode(bytes, { stream: isCut });
  } catch {
    throw new Error(`The encoding "${encoding}" is unknown. Give encoding, such as "utf-8", "gbk" or "shift_jis".`);
  }
}
