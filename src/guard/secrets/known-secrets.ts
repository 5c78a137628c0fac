import { isMadeOfWords } from "./randomness.ts";
import { type CharRange, findUnfinished } from "./spans.ts";

/** A value so ordinary that it is redacted only between two given texts, such as the password in `://app:tiger@`. */
interface EnclosedSecret {
  before: string;
  value: string;
  after?: string;
}

/** A value that is redacted where it follows its name, even if it is truncated. */
export interface NamedSecret {
  name: string;
  value: string;
  /** The exact text between the name and the value. If it is omitted, any common separator matches. */
  separator?: string;
}

/** A secret given as a string is redacted wherever it appears, and so is any part of it that looks random. */
export type Secret = string | EnclosedSecret | NamedSecret;

interface Pattern {
  text: string;
  /** The part of `text` to hide. */
  hidden: CharRange;
  matchesInPart: boolean;
}

/** Patterns are indexed by runs of this many characters. A shorter one would be met by chance in ordinary text. */
const WINDOW = 8;
/** Past either limit, a pattern is indexed by its last window only. It is then found only where it appears in full. */
const MAX_WINDOWS = 100_000;
const MAX_PATTERNS_PER_WINDOW = 4;
const MAX_NAME_CHARS = 128;

/**
 * Matches the text between a name and its value in shells, JSON, YAML, tables, and the dumps of Node, Python, PHP and
 * Ruby. Whitespace alone counts only after an upper-case letter.
 */
const SEPARATOR =
  /(?:[ \t"'\\\]]{0,40}(?:=>?|[:|│])[ \t]{0,40}|(?<=[A-Z])["']?[ \t,]{1,200}(?:(?:is|->) )?(?=[^\s=:|│]))(?:\$?\\?["'`])?/y;
const NAME_CHARACTER = /[\w\u00c0-\u1fff\u3040-\ud7ff]/;
const TRUNCATION = /^(?:$|[\r\n"'`…]|\.\.\.|\[…)/;

/** Each character moves the hash by 4 bits, so the 32 bits depend on exactly the last `WINDOW` characters. */
const rollHash = (hash: number, code: number): number => ((hash << 4) + code) | 0;
const slotOf = (hash: number): number => Math.imul(hash, 0x9e3779b1) >>> 16;

/** The ending of a name is its last three characters, each reduced to five bits, which also drops the letter case. */
const ENDINGS = 1 << 15;
const rollEnding = (ending: number, code: number): number => ((ending << 5) | (code & 31)) & (ENDINGS - 1);

/** Finds all known secrets in a text. A rolling hash makes this one pass, however many secrets there are. */
export class KnownSecrets {
  readonly #patterns = new Map<string, Pattern>();
  readonly #windows = new Map<number, { pattern: Pattern; offset: number }[]>();
  /** Rules out most positions of a text without a look-up in `#windows`. */
  readonly #usedSlots = new Uint8Array(1 << 16);
  /** Named secrets, keyed by the lower-cased last word of the name, and then by name, separator and value. */
  readonly #named = new Map<string, Map<string, NamedSecret>>();
  /** Rules out most words of a text without a look-up in `#named`. */
  readonly #nameEndings = new Uint8Array(ENDINGS);

  add(secret: Secret): void {
    if (typeof secret === "string") {
      this.#index({ text: secret, hidden: [0, secret.length], matchesInPart: !secret.includes("://") });
    } else if ("before" in secret) {
      const { before, value, after = "" } = secret;
      const hidden: CharRange = [before.length, before.length + value.length];
      this.#index({ text: before + value + after, hidden, matchesInPart: false });
    } else if (secret.value !== "") {
      const word = nameBefore(secret.name, secret.name.length);
      const key = word.toLowerCase();
      for (const spelling of [word, key]) markEnding(this.#nameEndings, spelling);
      const values = this.#named.get(key) ?? new Map<string, NamedSecret>();
      this.#named.set(key, values.set(`${secret.name}\0${secret.separator}\0${secret.value}`, secret));
    }
  }

  findSpans(text: string): CharRange[] {
    return [...this.#findPatterns(text), ...this.#findNamed(text, () => true)];
  }

  /** Like `findSpans`, but omits the values that are redacted only because they are in a `.env` file. */
  findCredentials(text: string): CharRange[] {
    return [...this.#findPatterns(text), ...this.#findNamed(text, ({ separator }) => separator === undefined)];
  }

  #findPatterns(text: string): CharRange[] {
    const spans: CharRange[] = [];
    if (this.#windows.size === 0) return spans;
    const usedSlots = this.#usedSlots;
    // A text that repeats itself would otherwise be compared again at every position.
    let [hiddenUntil, comparedUntil] = [0, 0];
    let hash = 0;
    for (let at = 0; at < text.length; at++) {
      hash = rollHash(hash, text.charCodeAt(at));
      if (usedSlots[slotOf(hash)] === 0 || at < hiddenUntil) continue;
      for (const { pattern, offset } of this.#windows.get(hash) ?? []) {
        const origin = at + 1 - WINDOW - offset;
        let span: CharRange | undefined;
        if (origin >= 0 && text.startsWith(pattern.text, origin)) {
          span = [origin + pattern.hidden[0], origin + pattern.hidden[1]];
        } else if (pattern.matchesInPart && at >= comparedUntil) {
          const [from, to] = extendMatch(text, origin, pattern.text, offset);
          comparedUntil = to;
          if (to - from >= WINDOW && !isCommonPart(text.slice(from, to))) span = [from, to];
        }
        if (!span) continue;
        spans.push(span);
        hiddenUntil = Math.max(hiddenUntil, span[1]);
      }
    }
    return spans;
  }

  /** Returns the index at which a secret may be starting at the end of `line`, or `line.length` if none is. */
  findUnfinished(line: string): number {
    let start = line.length;
    for (const { text, hidden } of this.#patterns.values()) {
      const at = findUnfinished(line, text);
      if (at < line.length) start = Math.min(start, at + hidden[0]);
    }
    for (const { at, secrets } of this.#pairsIn(line)) {
      if (secrets.some(({ value }) => value.startsWith(line.slice(at)))) start = Math.min(start, at);
    }
    return start;
  }

  #index(pattern: Pattern): void {
    const { text, matchesInPart } = pattern;
    if (text.length < WINDOW || this.#patterns.has(text)) return;
    this.#patterns.set(text, pattern);
    // Skip a JSON web token's header and claims. They resemble those of any other token, and are useless without the
    // signature.
    const first = /^eyJ[\w-]+\.[\w-]+\./.exec(text)?.[0].length ?? 0;
    let hash = 0;
    for (let end = 1; end <= text.length; end++) {
      hash = rollHash(hash, text.charCodeAt(end - 1));
      const offset = end - WINDOW;
      const entries = this.#windows.get(hash) ?? [];
      const hasRoom = this.#windows.size < MAX_WINDOWS && entries.length < MAX_PATTERNS_PER_WINDOW;
      // An unchanged hash means a run of one repeated character, which is too common to index.
      const isUseful = matchesInPart && offset >= first && rollHash(hash, text.charCodeAt(end - 1)) !== hash;
      if (end < text.length && !(isUseful && hasRoom)) continue;
      entries.push({ pattern, offset });
      this.#windows.set(hash, entries);
      this.#usedSlots[slotOf(hash)] = 1;
    }
  }

  #findNamed(text: string, isWanted: (secret: NamedSecret) => boolean): CharRange[] {
    const spans: CharRange[] = [];
    for (const { at, secrets } of this.#pairsIn(text)) {
      if (at < (spans.at(-1)?.[1] ?? 0)) continue;
      for (const secret of secrets.filter(isWanted)) {
        const length = matchValue(text, at, secret);
        if (length > 0) spans.push([at, at + length]);
      }
    }
    return spans;
  }

  /** Yields each position that follows a known name and a separator, with the secrets that may be there. */
  *#pairsIn(text: string): Generator<{ at: number; secrets: NamedSecret[] }> {
    if (this.#named.size === 0) return;
    for (const nameEnd of findNameEnds(text, this.#nameEndings)) {
      const name = nameBefore(text, nameEnd);
      // In JSON, the `n` of an escaped newline looks like the first letter of the name.
      const isAfterEscape = text[nameEnd - name.length - 1] === "\\";
      const values = this.#named.get(name.slice(isAfterEscape ? 1 : 0).toLowerCase());
      if (!values) continue;
      SEPARATOR.lastIndex = nameEnd;
      if (!SEPARATOR.test(text)) continue;
      const at = SEPARATOR.lastIndex;
      const fits = ({ name, separator }: NamedSecret): boolean =>
        separator === undefined || text.endsWith(name + separator, at);
      yield { at, secrets: [...values.values()].filter(fits) };
    }
  }
}

/** Whether a part of a secret reveals nothing, as with `sk_live_`, the project's name or a run of the alphabet. */
function isCommonPart(part: string): boolean {
  return isMadeOfWords(part) || "0123456789abcdefghijklmnopqrstuvwxyz0123456789".includes(part.toLowerCase());
}

function markEnding(endings: Uint8Array, name: string): void {
  const last = name.slice(-3);
  const ending = last.split("").reduce((bits, character) => rollEnding(bits, character.charCodeAt(0)), 0);
  // A name of fewer than three characters may follow anything, so mark every ending that finishes with it.
  for (let each = ending; each < ENDINGS; each += 1 << (5 * last.length)) endings[each] = 1;
}

/** Returns the end index of each word in `text` that has one of the marked endings. */
function findNameEnds(text: string, endings: Uint8Array): number[] {
  const ends: number[] = [];
  let ending = 0;
  for (let at = 0; at < text.length; at++) {
    ending = rollEnding(ending, text.charCodeAt(at));
    if (endings[ending] === 1 && !NAME_CHARACTER.test(text.charAt(at + 1))) ends.push(at + 1);
  }
  return ends;
}

function nameBefore(text: string, end: number): string {
  let start = end;
  while (start > Math.max(0, end - MAX_NAME_CHARS) && NAME_CHARACTER.test(text.charAt(start - 1))) start--;
  return text.slice(start, end);
}

/** Returns how many characters of the value are at `at`, if it is there in full or truncated. Otherwise returns 0. */
function matchValue(text: string, at: number, { value }: NamedSecret): number {
  let length = 0;
  while (length < value.length && text[at + length] === value[length]) length++;
  const rest = text.slice(at + length, at + length + 3);
  if (length === value.length) return /^\w/.test(rest) && /\w$/.test(value) ? 0 : length;
  return TRUNCATION.test(rest) ? length : 0;
}

/**
 * Aligns `pattern` with `text` at `origin`, and returns the span around `pattern[offset]` in which the two are equal.
 */
function extendMatch(text: string, origin: number, pattern: string, offset: number): CharRange {
  let [from, to] = [offset, offset];
  while (to < pattern.length && text[origin + to] === pattern[to]) to++;
  while (from > 0 && text[origin + from - 1] === pattern[from - 1]) from--;
  return [origin + from, origin + to];
}
