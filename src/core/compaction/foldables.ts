import type { Fold } from "../log.ts";
import { memoizeWeak } from "../memoize.ts";
import type { Call, Message, Prices, ResultMessage, View } from "../model.ts";
import { messageTokens, textTokens } from "../tokens.ts";
import type { Spill } from "./spill.ts";
import { findRuns, foldRun, type Run, tokensSavedByRun } from "./steps.ts";
import {
  callStub,
  emptyFold,
  findLongArguments,
  isFolded,
  LONG_CALL_CHARS,
  parseArguments,
  resultStub,
  withoutReplaced,
} from "./stubs.ts";

/** The results of so many of the newest rounds stay whole, unless there is no room. */
export const RECENT_ROUNDS = 10;

/** About what a stub takes, with its path. */
const STUB_TOKENS = 35;
const MIN_SAVING = 40;
/** What most providers charge, where this model's prices are not known. */
const DEFAULT_PRICES: Prices = { input: 1, cached: 0.1, output: 4 };

/** A result, a call's arguments or a run of rounds, that a stub could stand for. */
export interface Foldable {
  subject: ResultMessage | Call | Run;
  /** Its message's place in the history. */
  index: number;
  /** The newest round is 0. */
  age: number;
  saves: number;
  /** It is part of the current view of a file that is being worked on. */
  inUse: boolean;
}

const tokensSavedByCall = memoizeWeak((call: Call): number => {
  const bulk = findLongArguments(parseArguments(call)).reduce(
    (sum, [, text]) => sum + textTokens(JSON.stringify(text)),
    0,
  );
  // A command keeps its start.
  return bulk - (call.name === "bash" || call.args.length >= LONG_CALL_CHARS ? STUB_TOKENS : STUB_TOKENS / 2);
});

/** All that could be folded, the oldest first. Old views of files in use may take up `viewTokens` in all. */
export function findFoldables(messages: readonly Message[], viewTokens: number): Foldable[] {
  const found: Foldable[] = [];
  /** For each file that a recent round touched, the stretches that newer messages show. */
  const newerViewsByPath = new Map<string, View[]>();
  const currentViews = new Set<string>();
  const referencedCalls = new Set<string>();
  const ages: number[] = [];
  let [age, viewTokensLeft] = [0, viewTokens];
  const add = (subject: Foldable["subject"], index: number, saves: number, id: string): void => {
    if (saves < MIN_SAVING) return;
    const inUse = referencedCalls.has(id) || (age >= RECENT_ROUNDS && currentViews.has(id) && saves <= viewTokensLeft);
    if (inUse) viewTokensLeft -= saves;
    found.push({ subject, index, age, saves, inUse });
  };
  for (let index = messages.length - 1; index >= 0; index--) {
    const message = messages[index];
    ages[index] = age;
    if (message?.type === "assistant") {
      for (const call of message.calls) add(call, index, tokensSavedByCall(call), call.id);
      age++;
    } else if (message?.type === "result" && !message.folded) {
      const { view, sameAs, callId } = message;
      if (sameAs && age < RECENT_ROUNDS) referencedCalls.add(sameAs);
      if (view && age < RECENT_ROUNDS && !newerViewsByPath.has(view.path)) newerViewsByPath.set(view.path, []);
      const newer = view && newerViewsByPath.get(view.path);
      if (view && newer?.every((other) => !covers(other, view))) currentViews.add(callId);
      if (view?.lines && !sameAs) newer?.push(view);
      add(message, index, messageTokens(message) - STUB_TOKENS, callId);
    }
  }
  const mustKeep = (call: Call): boolean =>
    referencedCalls.has(call.id) || (currentViews.has(call.id) && !isFolded(call));
  const runs = findFoldableRuns(messages, found, ages, mustKeep);
  return [...runs, ...found.reverse()].sort((one, other) => one.index - other.index);
}

/** The old rounds of turns that have ended. Each run counts only what it saves beyond the stubs of its `parts`. */
function findFoldableRuns(
  messages: readonly Message[],
  parts: readonly Foldable[],
  ages: number[],
  mustKeep: (call: Call) => boolean,
): Foldable[] {
  const turn = messages.map((message) => message.type === "user" && !message.note).lastIndexOf(true);
  const end = Math.min(
    turn,
    messages.findIndex((message, at) => message.type === "assistant" && Number(ages[at]) < RECENT_ROUNDS),
  );
  return findRuns(messages.slice(0, Math.max(0, end)), mustKeep).flatMap((subject) => {
    const { index } = subject;
    const last = index + subject.messages.length - 1;
    const saves =
      tokensSavedByRun(subject) -
      STUB_TOKENS -
      totalSaving(parts.filter((part) => part.index >= index && part.index <= last));
    // It has been foldable only since its turn ended.
    const age = RECENT_ROUNDS + Math.min(Number(ages[turn]), Number(ages[last]) - RECENT_ROUNDS);
    return saves < MIN_SAVING ? [] : [{ subject, index, age, saves, inUse: false }];
  });
}

function covers({ lines: [from, to] = [0, 0] }: View, older: View): boolean {
  return older.lines !== undefined && from <= older.lines[0] && to >= older.lines[1];
}

export const totalSaving = (foldables: readonly Foldable[]): number =>
  foldables.reduce((sum, { saves }) => sum + saves, 0);

/**
 * Those of `old` that it now pays to fold. Carrying a token costs its cached price each round, and folding costs writing
 * all that follows to the cache again. Folding once the first has cost as much as the second is never worse than twice
 * the best that foresight could do.
 */
export function selectWorthFolding(
  old: readonly Foldable[],
  messages: readonly Message[],
  prices = DEFAULT_PRICES,
): Foldable[] {
  const rewritePrice = (prices.written ?? prices.input) - prices.cached;
  let [paid, tail, next] = [0, 0, messages.length];
  let best = { from: old.length, gain: 0 };
  for (let at = old.length - 1; at >= 0; at--) {
    const { index = 0, age = 0, saves = 0 } = old[at] ?? {};
    for (; next > index; next--) tail += messageTokens(messages[next - 1] as Message);
    tail -= saves;
    paid += saves * (age - RECENT_ROUNDS) * prices.cached;
    const gain = paid - tail * rewritePrice;
    if (gain > best.gain) best = { from: at, gain };
  }
  return old.slice(best.from);
}

/** Saves the whole of each, and gives the entry that puts stubs in their place. `kept` are the old ones that stay. */
export function buildFold(
  foldables: readonly Foldable[],
  kept: readonly Foldable[],
  messages: readonly Message[],
  save: Spill,
): Fold {
  const fold = emptyFold();
  for (const { subject, index } of kept) {
    const stub = "args" in subject && index > Number(foldables[0]?.index) && withoutReplaced(subject, save);
    if (stub) fold.calls[subject.id] = stub;
  }
  let listedUpTo = -1;
  for (const { subject, index } of foldables) {
    if (index <= listedUpTo) continue;
    if ("messages" in subject) {
      listedUpTo = index + subject.messages.length - 1;
      fold.steps = [...(fold.steps ?? []), foldRun(subject, save)];
    } else if ("callId" in subject) fold.results[subject.callId] = resultStub(subject, save);
    else fold.calls[subject.id] = callStub(subject, save);
  }
  // A pointer goes with its original, unless the model has yet to see it: then it takes the original's text.
  const seen = messages.slice(0, messages.map(({ type }) => type).lastIndexOf("assistant"));
  for (const message of seen) {
    const stub = message.type === "result" && message.sameAs ? fold.results[message.sameAs] : undefined;
    if (stub && message.type === "result") fold.results[message.callId] = stub;
  }
  return fold;
}
