import type { Entry, Middleware } from "#cjh-core";
import { knownLineSpans, openKeyAt, type Span } from "./private-keys.ts";
import { formSpans, openValueAt } from "./secret-forms.ts";

export const REDACTED = "[redacted by cjh]";

/** A shorter value would be met by chance in ordinary text. */
const MIN_SECRET_CHARS = 8;
/** More than any form's lead and value. */
const MAX_CONTEXT_CHARS = 2500;

/** A value, or one that is too plain to be hidden anywhere but between these texts. */
export type Secret = string | { before: string; value: string; after?: string };

function withMark(secret: Secret): [text: string, safe: string] {
  if (typeof secret === "string") return [secret, REDACTED];
  const { before, value, after = "" } = secret;
  return [before + value + after, before + (value + after).replaceAll(value, REDACTED)];
}

/** Takes secrets out of text: those that it was taught, and those that their form gives away. */
export class Redactor {
  /** The longest first, since one may hold another. */
  #secrets: string[] = [];
  /** What stands for each. */
  readonly #safe = new Map<string, string>();
  /** Apart from the rest, since a few keys have hundreds of lines and each secret costs a pass. */
  readonly #keyLines = new Set<string>();

  constructor(secrets: readonly Secret[]) {
    this.add(secrets);
  }

  add(secrets: readonly Secret[]): void {
    for (const [text, safe] of secrets.map(withMark))
      if (text.length >= MIN_SECRET_CHARS && this.#safe.get(text) !== REDACTED) this.#safe.set(text, safe);
    this.#secrets = [...this.#safe.keys()].sort((one, other) => other.length - one.length);
  }

  addKeyLines(lines: readonly string[]): void {
    for (const line of lines) this.#keyLines.add(line);
  }

  /** A line in which colours split a secret, as those of `grep` do, loses them. */
  readonly redact = (text: string): string => {
    const safe = this.#withoutSecrets(text);
    if (!safe.includes("\x1b")) return safe;
    return safe.replace(/.+/g, (line) => {
      if (!line.includes("\x1b")) return line;
      const plain = Bun.stripANSI(line);
      const hidden = this.#withoutSecrets(plain);
      return hidden === plain ? line : hidden;
    });
  };

  #withoutSecrets(text: string): string {
    const rest = this.#withoutKnown(text);
    return marked(rest, this.#spansIn(rest));
  }

  /** Whether `text` holds a value that is known to be a secret, and does not merely look like one. */
  readonly holdsKnown = (text: string): boolean => this.#secrets.some((secret) => text.includes(secret));

  #withoutKnown(text: string): string {
    return this.#secrets.reduce(
      (safe, secret) => safe.replaceAll(secret, () => this.#safe.get(secret) ?? REDACTED),
      text,
    );
  }

  #spansIn(text: string): Span[] {
    return [...formSpans(text), ...knownLineSpans(text, this.#keyLines)];
  }

  /** For the log. A result is redacted already, and what a provider has signed must stay as it is. */
  redactEntry(entry: Entry): Entry {
    const redactAll = (texts: Record<string, string>): Record<string, string> =>
      Object.fromEntries(Object.entries(texts).map(([id, text]) => [id, this.redact(text)]));
    if (entry.type === "fold") {
      const steps = entry.steps?.map((run) => ({ ...run, text: this.redact(run.text) }));
      return { ...entry, users: redactAll(entry.users), calls: redactAll(entry.calls), steps };
    }
    if (entry.type === "summary") return { ...entry, text: this.redact(entry.text) };
    if (entry.type !== "user" && entry.type !== "assistant") return entry;
    const text = this.redact(entry.text);
    if (entry.type === "user") return { ...entry, text };
    const safe = (args: string): string =>
      JSON.stringify(JSON.parse(args), (_, value) => (typeof value === "string" ? this.redact(value) : value));
    return {
      ...entry,
      text,
      calls: entry.calls.map((call) =>
        this.redact(call.args) === call.args ? call : { ...call, args: safe(call.args) },
      ),
    };
  }

  /** For text in pieces: returns a function that holds back what may be the start of a secret, until `last`. */
  stream(): (piece: string, last?: boolean) => string {
    const [known, forms] = [this.#streamKnown(), this.#streamForms()];
    return (piece, last) => forms(known(piece, last), last);
  }

  #streamKnown(): (piece: string, last?: boolean) => string {
    let held = "";
    return (piece, last) => {
      const text = held + piece;
      const end = last ? text.length : this.#settledIn(text);
      held = text.slice(end);
      return this.#withoutKnown(text.slice(0, end));
    };
  }

  /** How much of `text` no later piece can make part of a secret. It does not end inside one that is whole. */
  #settledIn(text: string): number {
    let end = Math.min(text.length, ...this.#secrets.map((secret) => openAt(text, secret)));
    for (const least = end - MAX_CONTEXT_CHARS; end > least && end < text.length; ) {
      const starts = this.#secrets.map((secret) => text.indexOf(secret, end - secret.length + 1));
      const start = Math.min(...starts.filter((at) => at >= 0));
      if (start >= end) break;
      end = start;
    }
    return end;
  }

  /** A lead is passed on at once, and is kept to judge what follows it. */
  #streamForms(): (piece: string, last?: boolean) => string {
    let [kept, passed] = ["", 0];
    return (piece, last) => {
      const text = kept + piece;
      const line = Math.max(text.lastIndexOf("\n") + 1, text.length - MAX_CONTEXT_CHARS);
      const key = openKeyAt(text);
      const end = last ? text.length : Math.max(passed, line + this.#openAt(text.slice(line), key !== undefined));
      const safe = marked(text, this.#spansIn(text), passed, end);
      const start = Math.min(key ?? line, line, end);
      [kept, passed] = [text.slice(start), end - start];
      return safe;
    };
  }

  #openAt(line: string, isInKey: boolean): number {
    if (isInKey) return 0;
    const run = this.#keyLines.size > 0 ? /[A-Za-z\d+/=]{8,}$/.exec(line.slice(-100))?.[0] : undefined;
    const mayBeKey = run !== undefined && this.#keyLines.values().some((known) => known.startsWith(run));
    return Math.min(openValueAt(line), line.length - (mayBeKey ? run.length : 0));
  }

  readonly middleware: Middleware = async (_action, _context, next) => {
    const output = await next().catch((error) => {
      throw error instanceof Error ? new Error(this.redact(error.message)) : error;
    });
    const diff = output.diff && { ...output.diff, unified_diff: this.redact(output.diff.unified_diff) };
    return { ...output, content: this.redact(output.content), footer: this.redact(output.footer ?? ""), diff };
  };
}

/** The text between `from` and `to`, with a mark for each span. Spans that overlap share one. */
function marked(text: string, spans: Span[], from = 0, to = text.length): string {
  let [safe, at] = ["", from];
  for (const [start, end] of spans.sort(([one], [other]) => one - other)) {
    if (end <= at || start >= to) continue;
    if (start >= at || safe === "") safe += text.slice(at, start) + REDACTED;
    at = end;
  }
  return safe + text.slice(at, to);
}

/** Where the longest end of `text` that is a start of `secret` begins. */
function openAt(text: string, secret: string): number {
  const first = secret.charAt(0);
  let at = text.indexOf(first, text.length - secret.length + 1);
  while (at >= 0 && !secret.startsWith(text.slice(at))) at = text.indexOf(first, at + 1);
  return at < 0 ? text.length : at;
}
