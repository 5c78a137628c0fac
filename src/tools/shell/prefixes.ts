import { FAILURE, WARNING } from "./wording.ts";

const TIME =
  /\[?(?:[A-Z][a-z]{2} +\d+ |\d+[/-]\d+[/-]\d+[T ])?\d\d?:\d\d:\d\d[\d.,:+-]*(?:Z| [AP]M)?\]?|\[ *\d[\d./%s]*\]/;
/** `web-1  |`, `web:test:`, `packages/web test:`, `[web]`, and a build step's number. */
const SOURCE =
  /[A-Za-z][\w.-]* +\||@?[A-Za-z][\w./-]*(?::[A-Za-z][\w-]*)+:|[\w-]+\/[\w./-]+ [\w:-]+:|\[[\w@./:-]+\]|#\d+/;
const PREFIX = new RegExp(`^(?:${TIME.source}|(${SOURCE.source})(?: \\d+\\.\\d+(?= |$))?|@?[a-z][\\w./-]*:)(?: |$)`);
const MAX_PREFIXES = 3;

export interface Bare {
  text: string;
  /** Which of the programs that share the output printed it. */
  source: string;
}

/** A level or a verdict is what the line says, however it is dressed. */
function prefixOf(text: string): RegExpExecArray | undefined {
  const found = PREFIX.exec(text);
  return found && !FAILURE.test(found[0]) && !WARNING.test(found[0]) ? found : undefined;
}

/** The lines as their programs printed them, where a runner has put a name or a time before most. */
export function withoutPrefixes(texts: readonly string[]): Bare[] {
  let lines = texts.map((text) => ({ text, source: "" }));
  for (let round = 0; round < MAX_PREFIXES; round++) {
    const prefixes = lines.map(({ text }) => prefixOf(text));
    if (prefixes.filter(Boolean).length * 2 < lines.length) break;
    let source = "";
    lines = lines.map((line, at) => {
      const prefix = prefixes[at];
      // A line without one goes on from the line above.
      if (prefix || line.source) source = line.source || (prefix?.[1] ?? "");
      return { text: line.text.slice(prefix?.[0].length), source };
    });
  }
  return lines;
}

/** For a line that is seen alone. */
export function withoutPrefix(text: string): string {
  return withoutPrefixes([text])[0]?.text ?? text;
}
