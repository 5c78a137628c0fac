// Removes the prefixes that task runners and loggers put before each line, such as a timestamp or a service's name.

import { FAILURE, WARNING } from "./classify-line.ts";

const TIME =
  /\[?(?:[A-Z][a-z]{2} +\d+ |\d+[/-]\d+[/-]\d+[T ])?\d\d?:\d\d:\d\d[\d.,:+-]*(?:Z| [AP]M)?\]?|\[ *\d[\d./%s]*\]/;
/** Matches a program's label: `web-1  |`, `web:test:`, `packages/web test:`, `[web]`, or a build step's number. */
const SOURCE =
  /[A-Za-z][\w.-]* +\||@?[A-Za-z][\w./-]*(?::[A-Za-z][\w-]*)+:|[\w-]+\/[\w./-]+ [\w:-]+:|\[[\w@./:-]+\]|#\d+/;
const PREFIX = new RegExp(`^(?:${TIME.source}|(${SOURCE.source})(?: \\d+\\.\\d+(?= |$))?|@?[a-z][\\w./-]*:)(?: |$)`);
const MAX_PREFIXES = 3;

export interface UnprefixedLine {
  text: string;
  /** The label of the program that printed the line, where several programs share the output. */
  source: string;
}

/** Matches a line's prefix. A log level or a test result is part of the message, even if it looks like a prefix. */
function prefixOf(text: string): RegExpExecArray | undefined {
  const found = PREFIX.exec(text);
  return found && !FAILURE.test(found[0]) && !WARNING.test(found[0]) ? found : undefined;
}

/** Removes up to three layers of prefixes. A layer is removed only if at least half of the lines have it. */
export function withoutPrefixes(texts: readonly string[]): UnprefixedLine[] {
  let lines = texts.map((text) => ({ text, source: "" }));
  for (let round = 0; round < MAX_PREFIXES; round++) {
    const prefixes = lines.map(({ text }) => prefixOf(text));
    if (prefixes.filter(Boolean).length * 2 < lines.length) break;
    let source = "";
    lines = lines.map((line, at) => {
      const prefix = prefixes[at];
      // A line without a prefix belongs to the same program as the line above.
      if (prefix || line.source) source = line.source || (prefix?.[1] ?? "");
      return { text: line.text.slice(prefix?.[0].length), source };
    });
  }
  return lines;
}

/** Removes the prefixes of a single line. */
export function withoutPrefix(text: string): string {
  return withoutPrefixes([text])[0]?.text ?? text;
}
