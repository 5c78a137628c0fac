// Checks that whatever cjh has reported or sent is still present in each later request.
import { readFileSync } from "node:fs";
import type { Counts } from "./random.ts";
import type { Message } from "./validity.ts";

const numberAfter = (word: string, text: string | null | undefined): number =>
  Number(new RegExp(`${word} #(\\d+)`).exec(text ?? "")?.[1] ?? 0);

export const replyIn = (text: string | null | undefined): number => numberAfter("Reply", text);

/** Finds the replies in a message: the message itself, or the folded steps whose results are in the file `spill`. */
function repliesIn({ role, content }: Message): { number: number; spill?: string }[] {
  const spill = role === "user" ? /\[Folded steps of yours: (.*)\]/.exec(content ?? "")?.[1] : undefined;
  const marks = role === "assistant" || spill ? content?.match(/Reply #\d+/g) : undefined;
  return (marks ?? []).map((mark) => ({ number: replyIn(mark), spill }));
}

export class HistoryOracle {
  readonly #counts: Counts;
  readonly #prompts = new Set<string>();
  /** For each reply's number, the results of its calls so far, by call ID. */
  readonly #replies = new Map<number, Map<string, string>>();
  readonly #broken = new Set<number>();

  constructor(counts: Counts) {
    this.#counts = counts;
  }

  recordPrompt(prompt: string): void {
    this.#prompts.add(prompt);
  }

  recordReply(reply: number): void {
    if (!this.#replies.has(reply)) this.#replies.set(reply, new Map());
  }

  /** A read-only call may finish before its reply does. Its result counts only if the reply was recorded. */
  recordResult(callId: string, text: string): void {
    this.#replies.get(Number.parseInt(callId.slice(1), 10))?.set(callId, text);
  }

  /** Records a reply that never arrived in full. None of its calls may appear in a later request. */
  recordBrokenReply(reply: number): void {
    this.#broken.add(reply);
  }

  /** Writes a summary that names the last reply which it covers. */
  summaryOf(messages: Message[]): string {
    return `Summary to #${messages.flatMap(repliesIn).at(-1)?.number}: files were read and changed.`;
  }

  check(messages: Message[]): void {
    const userTexts = messages.filter(({ role }) => role === "user").map(({ content }) => content ?? "");
    const prompts = userTexts.flatMap((text) => text.match(/^Task #\d+ 继续$/gm) ?? []);
    const present = new Set(prompts);
    if (present.size < prompts.length) throw new Error("A message of the user's is there twice.");
    for (const prompt of this.#prompts) if (!present.has(prompt)) throw new Error(`The message "${prompt}" is lost.`);
    for (const prompt of prompts) this.recordPrompt(prompt);

    const replies = messages.flatMap(repliesIn);
    const numbers = replies.map(({ number }) => number);
    if (numbers.some((number, at) => number <= (numbers[at - 1] ?? 0))) throw new Error("Replies are out of order.");
    if (messages.some(({ content, tool_calls }) => tool_calls?.length && this.#broken.has(replyIn(content))))
      throw new Error("The calls of a broken reply were kept.");
    const summarised = Math.max(0, ...userTexts.map((text) => numberAfter("Summary to", text)));
    const results = new Map(messages.map(({ tool_call_id, content }) => [tool_call_id, content ?? ""]));
    const shown = new Map(replies.map((reply) => [reply.number, reply]));
    for (const [number, known] of this.#replies) {
      const reply = shown.get(number);
      if (reply?.spill) this.#findFolded(known, reply.spill);
      else if (reply) for (const [id, text] of known) this.#compare(id, text, results.get(id));
      else if (number <= summarised && number < (numbers[0] ?? Infinity)) this.#replies.delete(number);
      else throw new Error(`Reply ${number} is lost.`);
    }
    for (const number of numbers) this.recordReply(number);
    for (const [id, text] of results) if (id) this.recordResult(id, text);
  }

  #compare(id: string, known: string, now = ""): void {
    if (now === known) return;
    if (!containsResult(now, known))
      throw new Error(`The result of ${id} is lost. It was:\n${known.slice(0, 200)}\nIt is:\n${now.slice(0, 200)}`);
    if (now.startsWith("[Folded")) this.#counts.add("results folded");
  }

  /** Checks folded results against their spill file. Once is enough, since later requests only name the file. */
  #findFolded(known: Map<string, string>, spill: string): void {
    for (const [id, text] of known) {
      if (!containsResult(readFileSync(spill, "utf8"), text))
        throw new Error(`The result of ${id} is not in ${spill}.`);
      this.#counts.add("results folded");
    }
    known.clear();
  }
}

/** Whether `text` contains the result, either directly or in a spill file that it names. */
function containsResult(text: string, result: string): boolean {
  // A result that only said "unchanged" may since have been replaced by the file's text.
  const version = /^(.*#[\da-f]{4}) is unchanged: /.exec(result)?.[1];
  if (text.includes(result) || (version !== undefined && text.includes(`${version}\n`))) return true;
  return [...text.matchAll(/^\[Folded [\w ]+: (.*)\]$/gm)].some(([, spill = ""]) => {
    const whole = readFileSync(spill, "utf8");
    // A shortened result names the same spill file as its placeholder does.
    return result.includes(spill) ? whole !== "" : containsResult(whole, result);
  });
}
