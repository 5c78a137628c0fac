import { CjhError, messageOf } from "../errors.ts";
import type { Canceller } from "../host.ts";
import type { Message, Model, Prompt } from "../model.ts";
import type { Session } from "../session.ts";
import { wellFormed } from "../text.ts";
import { messageTokens, promptTokens, textTokens } from "../tokens.ts";
import { cut } from "./folding.ts";
import { askingApart, askingInPlace, digestOf, replaceable, summaryNote } from "./summary.ts";

const APART_TOKENS = 96_000;

/** A longer message of the user's is a paste, which a summary cuts to its ends. */
export const pasteChars = (threshold: number): number => Math.max(2000, Math.floor(threshold / 2));

/** One summary, from its request to its entry in the log. The session may go on meanwhile. */
export class Summariser {
  /** Never rejects. */
  written: Promise<void> = Promise.resolve();
  settled = false;
  failure: string | undefined;
  readonly #session: Session;
  readonly #canceller: Canceller;
  /** The id of the first entry that stays. */
  readonly #from: number;
  #text: string | undefined;

  /** It stands for the messages before the index `end`. */
  constructor(session: Session, end: number) {
    const first = session.context.messages[end];
    this.#session = session;
    this.#canceller = session.options.host.canceller();
    this.#from = (first?.type === "result" ? undefined : first?.id) ?? session.nextId;
  }

  /** Has a model write it. */
  ask(): this {
    this.written = this.#write()
      .catch((error) => {
        this.failure = messageOf(error).split("\n")[0];
      })
      .finally(() => {
        this.settled = true;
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
    const { context, options, compactor } = session;
    if (this.#text === undefined) return false;
    const gone = this.#gone();
    const text = summaryNote(this.#text, gone, context, options.store, `earlier-${session.nextId}`);
    if (textTokens(text) >= replaceable(context, gone.length)) {
      this.failure = "It was no shorter than what it stood for.";
      return false;
    }
    const most = pasteChars(compactor.threshold);
    cut(
      session,
      gone.filter((message) => message.type === "user" && message.text.length > most),
      most / 2,
    );
    session.append({ type: "summary", from: this.#from, text });
    return true;
  }

  #gone(): readonly Message[] {
    const { messages } = this.#session.context;
    const end = messages.findIndex((message) => message.type !== "result" && (message.id ?? 0) >= this.#from);
    return end < 0 ? messages : messages.slice(0, end);
  }

  async #write(): Promise<void> {
    const { context, options, compactor } = this.#session;
    const other = options.compaction?.model;
    const window = other ? (other.facts.window ?? Infinity) : compactor.window;
    const room = Math.min(APART_TOKENS, (0.6 * window) / context.plausibleScale);
    const isInPlace = !other && context.tokens < window * 0.9;
    const prompt = isInPlace ? askingInPlace(context.prompt) : askingApart(this.#gone(), room);
    const ask = (asked: Prompt): Promise<string | undefined> => this.#request(other ?? options.model, asked);
    const first = await ask(prompt).catch((error) => {
      if (!(error instanceof CjhError) || error.code !== "overflow") throw error;
    });
    // It was too long after all, or the model went on with the work instead.
    this.#text = first ?? (await ask(askingApart(this.#gone(), Math.min(room, promptTokens(prompt) / 2))));
    if (this.#text === undefined) throw new Error("The model wrote none.");
  }

  async #request(model: Model, prompt: Prompt): Promise<string | undefined> {
    const session = this.#session;
    const { signal } = this.#canceller;
    const reply = await model.stream({ ...prompt, sessionId: session.id, purpose: "summary", signal }, () => {});
    const { message, usage = { prompt: promptTokens(prompt), cached: 0, completion: messageTokens(message) } } = reply;
    if (signal.aborted) throw signal.reason;
    session.spend(model, usage, message.origin);
    return message.calls.length > 0 || reply.cut ? undefined : wellFormed(message.text);
  }
}
