import type { Entry, Middleware } from "#cjh-core";
import { KnownSecrets, type Secret } from "./known-secrets.ts";
import { knownLineSpans, openKeyAt } from "./private-keys.ts";
import { formSpans, openValueAt } from "./secret-forms.ts";
import { hideSpans, type Span, VisibleText } from "./spans.ts";

/** More than any form's lead and value, also with the zero bytes of UTF-16. */
const MAX_CONTEXT_CHARS = 5000;
const MAX_HELD_CHARS = 64 * 1024;

/** Takes text in pieces and returns it redacted. It holds back what may be the start of a secret, until `last`. */
export type RedactStream = (piece: string, last?: boolean) => string;

/** Takes secrets out of text: those that it was taught, and those that their form gives away. */
export class Redactor {
  readonly #known = new KnownSecrets();
  /** These are matched only whole, since a private key shares parts with its public key and its certificate. */
  readonly #keyLines = new Set<string>();
  #deferred: { hints: readonly string[]; learn(): void } | undefined;

  constructor(secrets: readonly Secret[]) {
    this.add(secrets);
  }

  add(secrets: readonly Secret[]): void {
    for (const secret of secrets) this.#known.add(secret);
  }

  addKeyLines(lines: readonly string[]): void {
    for (const line of lines) this.#keyLines.add(line);
  }

  /** Puts off costly learning: `learn` runs once, before the first whole text that holds one of `hints` is redacted. */
  deferLearning(hints: readonly string[], learn: () => void): void {
    this.#deferred = { hints, learn };
  }

  readonly redact = (text: string): string => {
    const deferred = this.#deferred;
    if (deferred?.hints.some((hint) => text.includes(hint))) {
      this.#deferred = undefined;
      deferred.learn();
    }
    return hideSpans(text, this.#findSpans(text));
  };

  /** Whether `text` holds a value that is known to be a secret, and does not merely look like one. */
  readonly holdsKnown = (text: string): boolean => this.#known.findCredentials(text).length > 0;

  #findSpans(raw: string): Span[] {
    const find = (text: string): Span[] => [
      ...this.#known.findSpans(text),
      ...formSpans(text),
      ...knownLineSpans(text, this.#keyLines),
    ];
    const visible = new VisibleText(raw);
    if (visible.text.length === raw.length) return find(raw);
    // A zero byte may also be what separates two values, as in the output of `env -0`.
    return [...find(visible.text).map(visible.rawSpan), ...(raw.includes("\0") ? find(raw) : [])];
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

  /** Text that has been passed on is kept to the start of its line or key, to judge what follows it. */
  stream(): RedactStream {
    let [kept, passed] = ["", 0];
    return (piece, last) => {
      const text = kept + piece;
      const line = Math.max(text.lastIndexOf("\n") + 1, text.length - MAX_CONTEXT_CHARS);
      const key = openKeyAt(text);
      const spans = this.#findSpans(text);
      let end = text.length;
      if (!last) {
        end = key === undefined ? line + this.#findUnfinished(text.slice(line)) : line;
        // A secret that reaches the held text may yet grow, so all of it is held and it gets one mark.
        for (const [from, to] of spans.toSorted(([one], [other]) => other - one))
          if (from < end && (to > end || to === text.length)) end = from;
        end = Math.max(passed, end, text.length - MAX_HELD_CHARS);
      }
      const safe = hideSpans(text, spans, passed, end);
      const start = Math.min(key ?? line, line, end);
      [kept, passed] = [text.slice(start), end - start];
      return safe;
    };
  }

  #findUnfinished(raw: string): number {
    const visible = new VisibleText(raw);
    const line = visible.text;
    const run = this.#keyLines.size > 0 ? /[A-Za-z\d+/=]{8,}$/.exec(line.slice(-100))?.[0] : undefined;
    const mayBeKey = run !== undefined && this.#keyLines.values().some((known) => known.startsWith(run));
    const key = line.length - (mayBeKey ? run.length : 0);
    return visible.rawIndex(Math.min(this.#known.findUnfinished(line), openValueAt(line), key));
  }

  readonly middleware: Middleware = async (_action, _context, next) => {
    const output = await next().catch((error) => {
      throw error instanceof Error ? new Error(this.redact(error.message)) : error;
    });
    const diff = output.diff && { ...output.diff, unified_diff: this.redact(output.diff.unified_diff) };
    return { ...output, content: this.redact(output.content), footer: this.redact(output.footer ?? ""), diff };
  };
}
