import { CjhError, messageOf } from "../errors.ts";
import type { Canceller } from "../host.ts";
import type { Message, Model, Prompt } from "../model.ts";
import type { Session } from "../session.ts";
import { wellFormed } from "../text.ts";
import { messageTokens, promptTokens, textTokens } from "../tokens.ts";
import { cutDown, emptyFold } from "./stubs.ts";
import { askingApart, askingInPlace, digestOf, replaceable, summaryNote } from "./summary.ts";

const APART_TOKENS = 96_000;

/** One summary, from its request to its entry in the log. The session may go on meanwhile. */
export class Summariser {
  /** Never rejects. */
  readonly written: Promise<void>;
  settled = false;
  failure: string | undefined;
  readonly #session: Session;
  readonly #canceller: Canceller;
  /** The id of the first entry that stays. */
  readonly #from: number;
  #text: string | undefined;

  /** With no `model`, only `digest` can give it a text. `inPlace` asks on the session's cached prompt. */
  constructor(session: Session, cut: number, model?: Model, { inPlace = false, window = Infinity } = {}) {
    const first = session.context.messages[cut];
    this.#session = session;
    this.#canceller = session.options.host.canceller();
    this.#from = (first?.type === "result" ? undefined : first?.id) ?? session.nextId;
    this.written = (model ? this.#write(model, inPlace, window) : Promise.resolve())
      .catch((error) => {
        this.failure = messageOf(error).split("\n")[0];
      })
      .finally(() => {
        this.settled = true;
      });
  }

  cancel(): void {
    this.#canceller.abort(new CjhError("cancelled", "Interrupted."));
  }

  digest(maxChars: number): this {
    this.#text = digestOf(this.#gone(), maxChars);
    return this;
  }

  /** Swaps it in, unless that would not shrink the prompt. A user's message over `pasteChars` is cut as well. */
  apply(pasteChars: number): boolean {
    const session = this.#session;
    const { context, options } = session;
    if (this.#text === undefined) return false;
    const gone = this.#gone();
    const text = summaryNote(this.#text, gone, context, options.store, `earlier-${session.nextId}`);
    if (textTokens(text) >= replaceable(context, gone.length)) {
      this.failure = "it was no shorter than what it stood for";
      return false;
    }
    const pastes = emptyFold();
    for (const message of gone) {
      if (message.type === "user" && !message.note && message.text.length > pasteChars && options.store) {
        pastes.users[String(message.id)] = cutDown(message, pasteChars / 2, options.store);
      }
    }
    if (Object.keys(pastes.users).length > 0) session.append(pastes);
    session.append({ type: "summary", from: this.#from, text });
    return true;
  }

  #gone(): readonly Message[] {
    const { messages } = this.#session.context;
    const cut = messages.findIndex((message) => message.type !== "result" && (message.id ?? 0) >= this.#from);
    return cut < 0 ? messages : messages.slice(0, cut);
  }

  async #write(model: Model, inPlace: boolean, window: number): Promise<void> {
    const { context } = this.#session;
    const room = Math.min(APART_TOKENS, (0.6 * window) / Math.min(2, context.scale));
    const prompt = inPlace ? askingInPlace(context.prompt) : askingApart(this.#gone(), room);
    const first = await this.#ask(model, prompt).catch((error) => {
      if (!(error instanceof CjhError) || error.code !== "overflow") throw error;
    });
    // It was too long after all, or the model went on with the work instead.
    this.#text = first ?? (await this.#ask(model, askingApart(this.#gone(), Math.min(room, promptTokens(prompt) / 2))));
    if (this.#text === undefined) throw new Error("the model wrote none");
  }

  async #ask(model: Model, prompt: Prompt): Promise<string | undefined> {
    const session = this.#session;
    const { signal } = this.#canceller;
    const { message, cut, usage } = await model.stream(
      { ...prompt, sessionId: session.id, purpose: "summary", signal },
      () => {},
    );
    if (signal.aborted) throw signal.reason;
    session.spend(
      model,
      usage ?? { prompt: promptTokens(prompt), cached: 0, completion: messageTokens(message) },
      message.origin,
    );
    return message.calls.length > 0 || cut ? undefined : wellFormed(message.text);
  }
}
