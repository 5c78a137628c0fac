export const REDACTED = "[redacted by cjh]";

export type CharRange = [from: number, to: number];

/**
 * Returns the text between `from` and `to`, with each span replaced by the marker. Overlapping spans share one marker.
 */
export function redactSpans(text: string, spans: CharRange[], from = 0, to = text.length): string {
  let [safe, at] = ["", from];
  for (const [start, end] of spans.sort(([one], [other]) => one - other)) {
    if (end <= at || start >= to) continue;
    if (start >= at || safe === "") safe += text.slice(at, start) + REDACTED;
    at = end;
  }
  return safe + text.slice(at, to);
}

/**
 * Matches colour codes, including an incomplete one at the end, and the zero bytes of UTF-16 that was read as UTF-8.
 */
const INVISIBLE = /\0+|\x1b(?:\[[\d;]{0,40}(?:[A-Za-z]|$)|$)/g;

/** Text without its invisible characters, which could otherwise split a secret and prevent a match. */
export class VisibleText {
  readonly text: string;
  readonly #raw: string;
  #rawIndexes: Uint32Array | undefined;

  constructor(raw: string) {
    this.#raw = raw;
    this.text = raw.includes("\0") || raw.includes("\x1b") ? raw.replace(INVISIBLE, "") : raw;
  }

  /** Converts an index in the visible text to the index in the raw text. */
  rawIndex(index: number): number {
    if (index >= this.text.length) return this.#raw.length;
    if (this.text.length === this.#raw.length) return index;
    this.#rawIndexes ??= this.#mapIndexes();
    return this.#rawIndexes[index] ?? this.#raw.length;
  }

  readonly rawSpan = ([from, to]: CharRange): CharRange => [this.rawIndex(from), this.rawIndex(to - 1) + 1];

  #mapIndexes(): Uint32Array {
    const indexes = new Uint32Array(this.text.length);
    let [visible, raw] = [0, 0];
    for (const { index, 0: skipped } of this.#raw.matchAll(INVISIBLE)) {
      while (raw < index) indexes[visible++] = raw++;
      raw += skipped.length;
    }
    while (raw < this.#raw.length) indexes[visible++] = raw++;
    return indexes;
  }
}

/** Returns the start of the longest suffix of `text` that is a prefix of `whole`, or `text.length` if there is none. */
export function findUnfinished(text: string, whole: string): number {
  const first = whole.charAt(0);
  let at = text.indexOf(first, text.length - whole.length);
  while (at >= 0 && !whole.startsWith(text.slice(at))) at = text.indexOf(first, at + 1);
  return at < 0 ? text.length : at;
}
