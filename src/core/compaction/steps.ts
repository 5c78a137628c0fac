import type { FoldedSteps } from "../log.ts";
import { memoizeWeak } from "../memoize.ts";
import type { Call, Message } from "../model.ts";
import { STEPS_NOTE } from "../notes.ts";
import { oneLine } from "../text.ts";
import { messageTokens, textTokens } from "../tokens.ts";
import { formatTranscript } from "./format-transcript.ts";
import type { Spill } from "./spill.ts";
import { parseArguments } from "./stubs.ts";

// A stub for each call and each result costs about 70 tokens a round, for good. In a turn that has ended, a run of
// rounds can share one.

const CALL_LINE_CHARS = 80;

/** Replies that called tools, one after another, with their results and the lists that stand for others. */
export interface Run {
  /** Its first message's place in the history. */
  index: number;
  messages: Message[];
}

/** The runs among `messages` of whose calls none `mustKeep`. */
export function findRuns(messages: readonly Message[], mustKeep: (call: Call) => boolean): Run[] {
  const runs: Run[] = [];
  let run: Run | undefined;
  for (const [index, message] of messages.entries()) {
    if (message.type === "result") run?.messages.push(message);
    else if (
      message.type === "user" ? message.note !== STEPS_NOTE : !message.calls.length || message.calls.some(mustKeep)
    )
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

const describeCall = memoizeWeak((call: Call): string => {
  const { command, pattern, path, ...others } = parseArguments(call);
  const subject = [command, pattern, path, ...Object.values(others)].find((value) => typeof value === "string") ?? "";
  const shown = subject === path ? subject : oneLine(subject.replace(/ ?\[Folded.*\]$/, "…"), CALL_LINE_CHARS);
  return `> ${call.name} ${shown}`.trimEnd();
});

/** The ids of the calls whose result is an error. */
export const failedCalls = (messages: readonly Message[]): Set<string> =>
  new Set(messages.flatMap((each) => (each.type === "result" && each.isError ? each.callId : [])));

/** What the model said, word for word, and a line for each call. */
function listSteps({ messages }: Run): string {
  const failed = failedCalls(messages);
  const rows: { text: string; times: number }[] = [];
  for (const message of messages) {
    if (message.type === "user") rows.push({ text: message.text.replace(/.*\n/, ""), times: 1 });
    if (message.type !== "assistant") continue;
    if (message.text) rows.push({ text: message.text.trim(), times: 1 });
    for (const call of message.calls) {
      const text = describeCall(call) + (failed.has(call.id) ? " (failed)" : "");
      const last = rows.at(-1);
      if (last?.text === text) last.times++;
      else rows.push({ text, times: 1 });
    }
  }
  return rows.map(({ text, times }) => (times > 1 ? `${text} ×${times}` : text)).join("\n");
}

/** What its list takes off, before the note's own heading. */
export function tokensSavedByRun(run: Run): number {
  return run.messages.reduce((sum, message) => sum + messageTokens(message), 0) - textTokens(listSteps(run));
}

/** Saves the whole, and gives the note that takes its place. */
export function foldRun(run: Run, save: Spill): FoldedSteps {
  const ids = run.messages.flatMap((each) => (each.type === "result" ? [] : Number(each.id)));
  const [from = 0, to = 0] = [ids[0], ids.at(-1)];
  const path = save(`steps-${from}-${to}`, formatTranscript(run.messages));
  return { from, to, text: `[Folded steps of yours: ${path}]\n${listSteps(run)}` };
}
