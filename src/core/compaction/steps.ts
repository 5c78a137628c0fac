import type { FoldedSteps } from "../log.ts";
import type { Call, Message } from "../model.ts";
import { once } from "../once.ts";
import { oneLine } from "../text.ts";
import { messageTokens, textTokens } from "../tokens.ts";
import { STEPS } from "./rewrites.ts";
import type { Spill } from "./spill.ts";
import { argumentsOf } from "./stubs.ts";
import { transcriptOf } from "./written-out.ts";

// A stub for each call and each result costs about 70 tokens a round, for good. In a turn that has ended, a run of
// rounds can share one.

const GIST_CHARS = 80;

/** Replies that called tools, one after another, with their results and the lists that stand for others. */
export interface Run {
  /** Its first message's place in the history. */
  index: number;
  messages: Message[];
}

/** The runs among `messages` of whose calls none `stays`. */
export function runsIn(messages: readonly Message[], stays: (call: Call) => boolean): Run[] {
  const runs: Run[] = [];
  let run: Run | undefined;
  for (const [index, message] of messages.entries()) {
    if (message.type === "result") run?.messages.push(message);
    else if (message.type === "user" ? message.note !== STEPS : !message.calls.length || message.calls.some(stays))
      run = undefined;
    else if (run) run.messages.push(message);
    else {
      run = { index, messages: [message] };
      runs.push(run);
    }
  }
  // A list by itself is as short as it gets.
  return runs.filter((each) => each.messages.length > 1);
}

const gistOf = once((call: Call): string => {
  const { command, pattern, path, ...others } = argumentsOf(call);
  const gist = [command, pattern, path, ...Object.values(others)].find((value) => typeof value === "string") ?? "";
  const shown = gist === path ? gist : oneLine(gist.replace(/ ?\[Folded.*\]$/, "…"), GIST_CHARS);
  return `> ${call.name} ${shown}`.trimEnd();
});

/** The ids of the calls whose result is an error. */
export const failedCalls = (messages: readonly Message[]): Set<string> =>
  new Set(messages.flatMap((each) => (each.type === "result" && each.isError ? each.callId : [])));

/** What the model said, word for word, and a line for each call. */
function listOf({ messages }: Run): string {
  const failed = failedCalls(messages);
  const rows: { text: string; times: number }[] = [];
  for (const message of messages) {
    if (message.type === "user") rows.push({ text: message.text.replace(/.*\n/, ""), times: 1 });
    if (message.type !== "assistant") continue;
    if (message.text) rows.push({ text: message.text.trim(), times: 1 });
    for (const call of message.calls) {
      const text = gistOf(call) + (failed.has(call.id) ? " (failed)" : "");
      const last = rows.at(-1);
      if (last?.text === text) last.times++;
      else rows.push({ text, times: 1 });
    }
  }
  return rows.map(({ text, times }) => (times > 1 ? `${text} ×${times}` : text)).join("\n");
}

/** What its list takes off, before the note's own heading. */
export function savingOfRun(run: Run): number {
  return run.messages.reduce((sum, message) => sum + messageTokens(message), 0) - textTokens(listOf(run));
}

/** Saves the whole, and gives the note that takes its place. */
export function noteFor(run: Run, save: Spill): FoldedSteps {
  const ids = run.messages.flatMap((each) => (each.type === "result" ? [] : Number(each.id)));
  const [from = 0, to = 0] = [ids[0], ids.at(-1)];
  const path = save(`steps-${from}-${to}`, transcriptOf(run.messages));
  return { from, to, text: `[Folded steps of yours: ${path}]\n${listOf(run)}` };
}
