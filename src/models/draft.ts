import { CjhError } from "../core/errors.ts";
import { isObject, type Json, parseJson } from "../core/json.ts";
import type { Call, Part, Reply, Usage } from "../core/model.ts";
import { failureOfStop } from "./failures.ts";

export interface DraftCall extends Call {
  /** Its arguments are one valid object, so nothing more can belong to them. */
  whole: boolean;
}

/** Calls that only read have short arguments, and parsing long ones at every brace would take quadratic time. */
const MAX_EARLY_CHARS = 4096;

/** A reply as it arrives, in no protocol's terms. */
export class Draft {
  text = "";
  reasoning = "";
  extra: Json | undefined;
  bound = false;
  usage: Usage | undefined;
  /** The provider has said why the reply stops. Usage may still follow. */
  stopped = false;
  /** Nothing more will come. */
  ended = false;
  /** Rises whenever the model has produced something. */
  progress = 0;
  /** Called before the reply is taken, to hand in text that was held back. */
  flush = (): void => {};
  readonly #onPart: (part: Part) => void;
  readonly #calls: DraftCall[] = [];
  #announced = 0;
  #cut = false;

  constructor(onPart: (part: Part) => void) {
    this.#onPart = onPart;
  }

  get lastCall(): DraftCall | undefined {
    return this.#calls.at(-1);
  }

  say(text: string): void {
    this.text += text;
    this.#show("text", text);
  }

  think(text: string): void {
    this.reasoning += text;
    this.#show("reasoning", text);
  }

  /** What was taken for the answer has turned out to be `reasoning`. */
  restart(reasoning: string): void {
    this.text = "";
    this.#onPart({ type: "discard" });
    this.think(reasoning);
  }

  openCall(id = "", name = ""): DraftCall {
    const call = { id, name, args: "", whole: false };
    this.#calls.push(call);
    return call;
  }

  addArguments(call: DraftCall, more: string): void {
    this.progress++;
    if (call.whole && !/[^\s}]/.test(more)) return;
    // Some gateways send an empty object before the real arguments.
    if (call.args === "{}" && more.startsWith("{")) call.args = "";
    if (call.whole) throw new CjhError("incomplete", "The provider went on with a tool call that was complete.");
    call.args += more;
    const mayBeWhole = call.args.length > 2 && call.args.length <= MAX_EARLY_CHARS && /}\s*$/.test(more);
    call.whole = mayBeWhole && isObject(parseJson(call.args));
    for (let next = this.#calls[this.#announced]; next?.whole && next.name; next = this.#calls[++this.#announced]) {
      if (this.#isNew(next)) this.#onPart({ type: "call", call: plain(next) });
    }
  }

  /** `reason` is in the provider's own words. */
  stop(reason: string): void {
    const failure = failureOfStop(reason);
    if (failure) throw failure;
    this.#cut = /^(length|max_(output_)?tokens)$/i.test(reason);
    this.stopped = true;
  }

  end(): void {
    this.stopped = this.ended = true;
  }

  toReply(origin: string): Reply {
    this.flush();
    const calls = this.#calls.filter((call) => (call.name || call.args) && this.#isNew(call)).map(plain);
    const text = this.text.trim() ? this.text : "";
    if (!text && calls.length === 0) {
      throw this.#cut
        ? new CjhError("limit", "The output limit ended the reply before it said anything. Raise max_tokens.")
        : new CjhError("empty", "The model's reply was empty.");
    }
    const { reasoning, extra, bound, usage } = this;
    const attached = { reasoning: reasoning || undefined, origin, extra, bound: bound || undefined };
    // A server that does not count reports zeros.
    return {
      message: { type: "assistant", text, calls, ...attached },
      cut: this.#cut,
      usage: usage?.prompt ? usage : undefined,
    };
  }

  #show(type: "text" | "reasoning", text: string): void {
    if (!text) return;
    this.progress++;
    this.#onPart({ type, text });
  }

  /** A stream may repeat a call. */
  #isNew(call: DraftCall): boolean {
    const { id, name, args } = call;
    return !id || this.#calls.find((other) => other.id === id && other.name === name && other.args === args) === call;
  }
}

function plain({ id, name, args, extra }: DraftCall): Call {
  return { id, name, args, extra };
}
