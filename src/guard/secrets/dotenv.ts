/** One value on a line of a `.env` file. A value of several lines gives one of these for each line. */
export interface EnvValue {
  /** The variable's name. It is empty for a word in a comment, or in a line that is not an assignment. */
  name: string;
  /** The text between the name and the value. It is absent where the name is not on this line. */
  separator?: string;
  /** The value as written, without its quotes. */
  value: string;
  /** Where the value starts in the line. */
  at: number;
  /** Whether the value is in a comment, where the text after a name may be prose. */
  isComment: boolean;
}

/** Non-Latin letters are given as ranges, because a Unicode property takes milliseconds to compile. */
const LETTER = String.raw`A-Za-z_\u00c0-\u1fff\u3040-\ud7ff`;
const NAME = String.raw`[${LETTER}][${LETTER}\d.-]{0,127}`;
const ASSIGNMENT = new RegExp(
  String.raw`^[\s\uFEFF\uFFFD]*(?:(?:export|set|declare -x) +|\$env:)?(${NAME})([ \t]*(?:[?:]?=|:(?=[ \t]))[ \t]*)`,
);
const COMMENTED_ASSIGNMENT = new RegExp(String.raw`(?:^|[\s#;]|//)(${NAME})([ \t]*(?:=|[:：](?!//|.*=))[ \t]*)`);
const QUOTED: Record<string, RegExp> = {
  '"': /^((?:[^"\\]|\\.)*)"(?=\s*(?:$|#|;))/,
  "'": /^(.*?)'(?=\s*(?:$|#|;))/,
  "`": /^(.*?)`(?=\s*(?:$|#|;))/,
};

/**
 * Reads a `.env` file line by line, and reports every value with its position.
 *
 * The programs that load such files disagree on their syntax, and a parser such as `util.parseEnv` drops what it does
 * not load. This reader keeps everything that any of them could load, including repeated and commented-out names and a
 * `#` inside a word.
 */
export class DotenvReader {
  /** The value whose closing quote has not come yet. */
  #open: { name: string; quote: string; isComment: boolean } | undefined;

  get isInValue(): boolean {
    return this.#open !== undefined;
  }

  /** Returns the values on `line`, which must not include its line ending. */
  read(line: string): EnvValue[] {
    const open = this.#open;
    this.#open = undefined;
    // A new assignment ends a value whose quote was never closed. The `=` that pads base64 is not an assignment.
    if (
      open &&
      !/^[#\s]*(export +)?[A-Z][A-Z\d_]*=[^=\s"']*["']?[^=\s]/.test(line) &&
      (!open.isComment || /^\s*#/.test(line))
    ) {
      const at = (open.isComment ? /^[#\s]*/ : /^\s*/).exec(line)?.[0].length ?? 0;
      return this.#readQuoted(line, at, open.quote, { name: open.name, isComment: open.isComment });
    }
    const match = ASSIGNMENT.exec(line);
    return match ? this.#readAssignment(line, 0, match, false) : this.#readComment(line, 0);
  }

  #readAssignment(line: string, from: number, match: RegExpExecArray, isComment: boolean): EnvValue[] {
    const [lead, name = "", separator = ""] = match;
    const at = from + match.index + lead.length;
    const quote = line.charAt(at);
    if (QUOTED[quote]) return this.#readQuoted(line, at + 1, quote, { name, separator: separator + quote, isComment });
    const comment = line.slice(at - 1).search(/\s#/);
    const end = comment < 0 ? line.length : at - 1 + comment;
    const value = { name, separator, value: line.slice(at, end).trimEnd(), at, isComment };
    return [value, ...(isComment ? wordsIn(line, end) : this.#readComment(line, end))];
  }

  #readQuoted(line: string, at: number, quote: string, entry: Omit<EnvValue, "value" | "at">): EnvValue[] {
    const rest = line.slice(at);
    const closed = QUOTED[quote]?.exec(rest)?.[1];
    if (closed !== undefined) return [{ ...entry, value: closed, at }, ...wordsIn(line, at + closed.length + 1)];
    const isFirstLine = entry.separator !== undefined;
    if (!isFirstLine || !rest.replaceAll(`\\${quote}`, "").includes(quote)) this.#open = { ...entry, quote };
    return [{ ...entry, value: rest.trimEnd(), at }];
  }

  #readComment(line: string, from: number): EnvValue[] {
    const match = COMMENTED_ASSIGNMENT.exec(line.slice(from));
    if (!match) return wordsIn(line, from);
    return [...wordsIn(line.slice(0, from + match.index), from), ...this.#readAssignment(line, from, match, true)];
  }
}

function wordsIn(line: string, from: number): EnvValue[] {
  return Array.from(line.slice(from).matchAll(/[^\s#"'`(),][^\s"'`(),]*/g), ({ index, 0: value }) => ({
    name: "",
    value,
    at: from + index,
    isComment: true,
  }));
}
