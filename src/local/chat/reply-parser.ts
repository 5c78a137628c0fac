import type { Draft } from "#cjh-core/toolkit";
import { type CallFormat, callTrigger } from "./call-format.ts";

export interface ReplyDelimiters {
  /** What opens and closes the model's thinking. */
  thought: readonly [open: string, close: string];
  /** The prompt ends inside a thought. */
  isThinking: boolean;
  /** Where there are tools. */
  format?: CallFormat;
}

/** Sorts a reply's text, as it comes, into thinking, the answer and calls. */
export class ReplyParser {
  /** The text from the first call on. */
  calls: string | undefined;
  readonly #draft: Draft;
  readonly #delimiters: ReplyDelimiters;
  #section: "start" | "thought" | "answer";
  /** It may be the start of a mark. */
  #buffer = "";

  constructor(draft: Draft, delimiters: ReplyDelimiters) {
    this.#draft = draft;
    this.#delimiters = delimiters;
    this.#section = delimiters.isThinking ? "thought" : "start";
    draft.flush = () => this.#emit(this.#buffer.trimEnd().length);
  }

  /** Returns the end of `text` that has no place in a call that has just begun, and that the model must take back. */
  push(text: string): string {
    if (this.calls !== undefined) {
      this.calls += text;
      return "";
    }
    const { thought, format } = this.#delimiters;
    const [open, close] = thought;
    this.#buffer += text;
    if (this.#section === "start") {
      this.#buffer = this.#buffer.trimStart();
      if (this.#buffer.startsWith(open)) this.#enter("thought", open);
      else if (!open.startsWith(this.#buffer)) this.#section = "answer";
    }
    if (this.#section === "thought" && this.#emitUpTo(close)) this.#enter("answer", close);
    if (this.#section !== "answer") return "";
    const trigger = format ? callTrigger(format) : "";
    // Bare JSON is a call only where the answer starts with it.
    const mayStartCall = /^[<[]/.test(trigger) || (!this.#draft.text && /^\s*(\{|$)/.test(this.#buffer));
    if (!this.#emitUpTo(mayStartCall ? trigger : "") || !format) return "";
    this.calls = format.open.slice(0, commonPrefixLength(format.open, this.#buffer));
    const rejected = this.#buffer.slice(this.calls.length);
    this.#buffer = "";
    return rejected;
  }

  #enter(section: "thought" | "answer", delimiter: string): void {
    this.#section = section;
    this.#buffer = this.#buffer.slice(delimiter.length);
  }

  /** Hands on what is surely before `mark`, and says whether what is held now starts with it. */
  #emitUpTo(delimiter: string): boolean {
    const found = delimiter ? this.#buffer.indexOf(delimiter) : -1;
    let end = found >= 0 ? found : Math.max(0, this.#buffer.length - delimiter.length);
    while (found < 0 && !delimiter.startsWith(this.#buffer.slice(end))) end++;
    this.#emit(this.#buffer.slice(0, end).trimEnd().length);
    if (found >= 0) this.#buffer = this.#buffer.slice(this.#buffer.indexOf(delimiter));
    return found >= 0;
  }

  #emit(length: number): void {
    const draft = this.#draft;
    const text = this.#buffer.slice(0, length);
    this.#buffer = this.#buffer.slice(length);
    if (this.#section === "thought") draft.think(draft.reasoning ? text : text.trimStart());
    else draft.say(draft.text ? text : text.trimStart());
  }
}

export function commonPrefixLength<T>(one: ArrayLike<T>, other: ArrayLike<T>): number {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length++;
  return length;
}
