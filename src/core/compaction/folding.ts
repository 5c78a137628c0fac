import { messageOf } from "../errors.ts";
import type { Fold } from "../log.ts";
import type { Message } from "../model.ts";
import { messageTokens } from "../tokens.ts";
import type { Compacted } from "./compactor.ts";
import { type Foldable, foldablesIn, foldOf, RECENT_ROUNDS, savingOf, worthFolding } from "./foldables.ts";
import type { Spill } from "./spill.ts";
import { cutDown, emptyFold } from "./stubs.ts";

// The ways to fold a session. Each that returns a boolean says whether it did.

const UNKNOWN_CACHE_MS = 60 * 60_000;
const LEAST_CUT_CHARS = 500;
const TOO_LONG =
  "A message or a result does not fit the context window. The model gets its ends, and the path of the whole.";

const isOld = ({ age }: Foldable): boolean => age >= RECENT_ROUNDS;
const isIdle = (each: Foldable): boolean => isOld(each) && !each.inUse;

function foldablesOf({ context, compactor }: Compacted): Foldable[] {
  return foldablesIn(context.messages, compactor.threshold / 4);
}

/** What has cost more to carry than folding will, or all that is old where the cache is lost anyway. */
export function foldWhatPays(session: Compacted): void {
  const { context, options } = session;
  const idle = foldablesOf(session).filter(isIdle);
  const { prices, cacheMs = UNKNOWN_CACHE_MS } = options.model.facts;
  const { at = 0, rewrite } = context.answered ?? {};
  const isCold = rewrite !== undefined || options.host.now() - at > cacheMs;
  fold(session, isCold ? idle : worthFolding(idle, context.messages, prices));
}

/** Folds where that alone makes good room under `limit`. Recent results go only if they are most of the prompt. */
export function foldToFit(session: Compacted, limit: number): boolean {
  const { context } = session;
  const all = foldablesOf(session);
  const [old, seen] = [all.filter(isOld), all.filter(({ age }) => age > 0)];
  const leaves = (folded: Foldable[]): number => context.tokens - savingOf(folded) * context.plausibleScale;
  const enough = [all.filter(isIdle), old].find((each) => leaves(each) <= limit * 0.75);
  if (enough) return fold(session, enough);
  return leaves(old) - leaves(seen) > limit / 2 && leaves(seen) <= limit * 0.75 && foldDownTo(session, limit * 0.6);
}

/** All that is old, and then the oldest of what the model has seen, if that saves at least `least`. */
export function foldDownTo(session: Compacted, target: number, least = 0): boolean {
  const { tokens, plausibleScale } = session.context;
  let saved = 0;
  const chosen = foldablesOf(session).filter((each) => {
    const goes = isOld(each) || (each.age > 0 && tokens - saved > target);
    if (goes) saved += each.saves * plausibleScale;
    return goes;
  });
  return saved >= least && fold(session, chosen);
}

/** The last resort: cuts the longest messages and results to their ends, though the model may not have seen them. */
export function cutDownTo(session: Compacted, target: number): void {
  const { context, options } = session;
  // With no tools, the model could not read the rest.
  if (options.tools.length === 0) return;
  const before = context.estimate;
  for (let most = Math.floor(target); most >= LEAST_CUT_CHARS && context.tokens > target; most = Math.floor(most / 2)) {
    cut(
      session,
      context.messages.filter(({ text }) => text.length > most * 1.5),
      most,
    );
  }
  if (context.estimate < before) session.emit({ type: "notice", text: TOO_LONG });
}

/** Takes back a long message that no request could carry, which would else fail every later turn. */
export function withdrawUnanswered(session: Compacted): boolean {
  const { messages, estimate } = session.context;
  const entry = emptyFold();
  for (const message of messages.slice(messages.map(({ type }) => type).lastIndexOf("assistant") + 1))
    if (message.type === "user" && !message.note && messageTokens(message) > estimate / 4)
      entry.users[String(message.id)] = "[A message that was too long for the context window was withdrawn.]";
  const isAny = Object.keys(entry.users).length > 0;
  if (isAny) session.append(entry);
  return isAny;
}

/** Cuts the user's own messages and the results among `messages` to about `maxChars`. */
export function cut(session: Compacted, messages: readonly Message[], maxChars: number): void {
  const chosen = messages.filter((message) => message.type === "result" || (message.type === "user" && !message.note));
  if (chosen.length === 0) return;
  record(session, (save) => {
    const entry = emptyFold();
    for (const message of chosen) {
      if (message.type === "user") entry.users[String(message.id)] = cutDown(message, maxChars, save);
      if (message.type === "result") entry.results[message.callId] = cutDown(message, maxChars, save);
    }
    return entry;
  });
}

function fold(session: Compacted, foldables: Foldable[]): boolean {
  if (foldables.length === 0) return false;
  const going = new Set(foldables.map(({ subject }) => subject));
  const kept = foldablesOf(session).filter((each) => isOld(each) && !going.has(each.subject));
  return record(session, (save) => foldOf(foldables, kept, session.context.messages, save));
}

/** Nothing is folded whose whole could not be saved. */
function record(session: Compacted, make: (save: Spill) => Fold): boolean {
  const { host } = session.options;
  let entry: Fold | undefined;
  try {
    entry = make(session.compactor.spill);
  } catch (error) {
    host.log(`Nothing was folded: ${messageOf(error)}`);
  }
  if (entry) session.append(entry);
  return entry !== undefined;
}
