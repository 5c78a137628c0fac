import { CjhError, messageOf } from "../errors.ts";
import type { Canceller } from "../host.ts";
import type { Message, Model, Prompt } from "../model.ts";
import { wellFormed } from "../text.ts";
import { promptTokens, textTokens, usageOf } from "../tokens.ts";
import { SUMMARISED } from "../transcript.ts";
import type { Compacted } from "./compactor.ts";
import { cut } from "./folding.ts";
import { countBefore } from "./rewrites.ts";
import {
  askingApart,
  askingInPlace,
  digestOf,
  isPaste,
  oldestKept,
  pasteTokens,
  replaceable,
  summaryNote,
} from "./summary.ts";

const APART_TOKENS = 96_000;
const OLDEST_GO = "My oldest messages will go too, so keep what still matters of them.";

/** What a budget sets aside for a summary's own words. */
export const SUMMARY_TOKENS = 4000;

/** One summary, from its request to its entry in the log. The session may go on meanwhile. */
export class Summariser {
  /** Never rejects. */
  written: Promise<void> = Promise.resolve();
  settled = false;
  failure: string | undefined;
  /** The tokens that its request will cost, while that is under way. */
  reserved = 0;
  readonly #session: Compacted;
  readonly #canceller: Canceller;
  /** The id of the first entry that stays. */
  readonly #from: number;
  /** And of the user's first message that does. */
  readonly #since: number;
  #text: string | undefined;
  #changed: string[] = [];

  /** It stands for the messages before the index `end`. */
  constructor(session: Compacted, end: number) {
    const first = session.context.messages[end];
    this.#session = session;
    this.#since = oldestKept(session.context, session.compactor);
    this.#canceller = session.options.host.canceller();
    this.#from = (first?.type === "result" ? undefined : first?.id) ?? session.nextId;
  }

  /** Has a model write it. */
  ask(wish?: string): this {
    this.written = this.#write([wish, this.#since > 0 && OLDEST_GO].filter(Boolean).join(" "))
      .catch((error) => {
        this.failure = messageOf(error).split("\n")[0];
      })
      .finally(() => {
        this.settled = true;
        this.reserved = 0;
      });
    return this;
  }

  /** Writes it with no model. */
  digest(): this {
    this.#text = digestOf(this.#gone(), Math.floor(this.#session.compactor.threshold / 2));
    return this;
  }

  cancel(): void {
    this.#canceller.abort(new CjhError("cancelled", "Interrupted."));
  }

  /** Swaps it in, unless that would not shrink the prompt. */
  apply(): boolean {
    const session = this.#session;
    const { context, compactor } = session;
    if (this.#text === undefined) return false;
    const gone = this.#gone();
    const text = summaryNote(this.#text, gone, context, this.#changed, compactor.spill, `earlier-${session.nextId}`);
    if (textTokens(text) >= replaceable(context, gone.length, compactor)) {
      this.failure = "It was no shorter than what it stood for.";
      return false;
    }
    for (const paste of gone.filter((message) => isPaste(message, compactor.threshold))) {
      const share = pasteTokens(compactor.threshold) / textTokens(paste.text);
      cut(session, [paste], Math.floor(paste.text.length * share));
    }
    session.append({ type: "summary", from: this.#from, text, since: this.#since || undefined });
    session.emit({ type: "notice", level: "info", text: SUMMARISED });
    if (this.#since > 0)
      session.emit({
        type: "notice",
        text: "Your oldest messages no longer fit the context window, and are summarised.",
      });
    return true;
  }

  #gone(): readonly Message[] {
    const { messages } = this.#session.context;
    return messages.slice(0, countBefore(messages, this.#from));
  }

  async #write(wish?: string): Promise<void> {
    const { context, options, compactor } = this.#session;
    const other = options.compaction?.model;
    const window = other ? (other.facts.window ?? Infinity) : compactor.window;
    const room = Math.min(APART_TOKENS, (0.6 * window) / context.plausibleScale);
    const isInPlace = !other && context.tokens < window * 0.9;
    const prompt = isInPlace ? askingInPlace(context.prompt, wish) : askingApart(this.#gone(), room, wish);
    const ask = (asked: Prompt): Promise<string | undefined> => this.#request(other ?? options.model, asked);
    const first = await ask(prompt).catch((error) => {
      if (!(error instanceof CjhError) || error.code !== "overflow") throw error;
    });
    // It was too long after all, or the model went on with the work instead.
    this.#text = first ?? (await ask(askingApart(this.#gone(), Math.min(room, promptTokens(prompt) / 2), wish)));
    if (this.#text === undefined) throw new Error("The model wrote none.");
    this.#changed = (await options.compaction?.changed?.().catch(() => [])) ?? [];
  }

  async #request(model: Model, prompt: Prompt): Promise<string | undefined> {
    const session = this.#session;
    const { signal } = this.#canceller;
    const { options, context, compactor } = session;
    this.reserved = Math.round(promptTokens(prompt) * context.scale) + SUMMARY_TOKENS;
    const fits = model === options.model ? compactor.fits : undefined;
    const affords = options.limits.tokens === undefined ? undefined : SUMMARY_TOKENS;
    const request = { ...prompt, sessionId: session.id, purpose: "summary", signal, fits, affords } as const;
    const reply = await model.stream(request, () => {});
    const { message } = reply;
    if (signal.aborted) throw signal.reason;
    session.spend(model, usageOf(prompt, reply), message.origin);
    return message.calls.length > 0 || reply.cut ? undefined : wellFormed(message.text);
  }
}
