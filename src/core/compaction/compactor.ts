import { unlessAborted } from "../cancel.ts";
import { outlasts } from "../context.ts";
import { CjhError, messageOf } from "../errors.ts";
import type { Signal } from "../host.ts";
import type { Fold } from "../log.ts";
import type { Model } from "../model.ts";
import type { Session } from "../session.ts";
import { shortCount } from "../text.ts";
import { messageTokens } from "../tokens.ts";
import { whatFills } from "./breakdown.ts";
import { type Foldable, foldablesIn, foldOf, RECENT_ROUNDS, savingOf, worthFolding } from "./folding.ts";
import { cutDown, emptyFold } from "./stubs.ts";
import { Summariser } from "./summariser.ts";
import { cutIn, replaceable } from "./summary.ts";

export interface Compaction {
  /** The prompt's size, and its number of messages, past which it is made smaller. */
  tokens?: number;
  messages?: number;
  /** Messages that a summary leaves as they are. */
  keep?: number;
  /** Writes summaries, in place of the session's model. */
  model?: Model;
}

const UNKNOWN_WINDOW = 128_000;
const THRESHOLD = 64_000;
const KEEP = 6;
/** Below this size, no window or price would change what is done. */
const STUDY_FROM = 8000;
const UNKNOWN_CACHE_MS = 60 * 60_000;
const MAX_FRUITLESS = 2;
/** The room for work where what must stay is past the threshold by itself. */
const LEAST_ROOM = 8000;

/** Keeps a session's prompt small: by folding where that pays, and by a summary where that is not enough. */
export class Compactor {
  readonly #session: Session;
  #pending: Summariser | undefined;
  #fruitless = 0;
  #warned = false;
  /** A window that a refusal has suggested, until a request has fitted it. */
  #suspected: number | undefined;

  constructor(session: Session) {
    this.#session = session;
  }

  get window(): number {
    const { context, options } = this.#session;
    const learnt = this.#suspected ?? Number(context.state.get(`window ${options.model.name}`) ?? Infinity);
    return Math.min(options.model.facts.window ?? UNKNOWN_WINDOW, learnt);
  }

  get threshold(): number {
    return Math.min(this.#session.options.compaction?.tokens || THRESHOLD, Math.floor(this.window * 0.75));
  }

  /** Resolves at once, unless the window is about to overflow. `spare` is what the turn may still spend. */
  async beforeRound(signal: Signal, spare: number): Promise<void> {
    const { context, options } = this.#session;
    const { compaction, model } = options;
    if (!compaction) return;
    if (context.tokens > STUDY_FROM) model.study?.();
    this.#swapIn();
    const limit = this.#limit();
    const isOver = context.tokens > limit && !this.#foldToFit(limit);
    const isLong =
      context.messages.length > (compaction.messages || Infinity) &&
      this.#workMessages() > (compaction.keep ?? KEEP) + 2;
    if ((isOver || isLong) && !this.#pending && spare > 2 * context.tokens) this.#begin(isOver);
    if (!this.#pending) this.#foldWhatPays();
    // A summary takes rounds to write, and the prompt must not run away meanwhile.
    if (context.tokens > limit * 1.1) this.#foldDownTo(limit * 0.75, 1, context.tokens / 10);
    // Runs too short for any summary to finish would otherwise each pay for one.
    if (this.#pending && Number(context.state.get("summaries lost")) >= 2) await this.#await(this.#pending, signal);
    this.#swapIn();
    if (context.tokens > this.window * 0.9) await this.#squeeze(signal);
  }

  /** Makes the prompt smaller after the provider found it too long, or throws where that cannot be done. */
  async afterOverflow(error: CjhError, attempt: number, signal: Signal): Promise<void> {
    const { context, options } = this.#session;
    const before = context.estimate;
    const { window: stated = Infinity } = error as { window?: number };
    this.#suspected = Math.floor(
      stated < context.tokens && attempt === 1 ? stated : context.tokens * (attempt === 1 ? 0.85 : 0.55),
    );
    if (options.compaction && attempt <= 4) await this.#squeeze(signal, true);
    if (context.estimate < before) return;
    this.#suspected = undefined;
    const advice =
      "It cannot be made to fit the context window. Use a model with a larger one, or shorten the largest part.";
    throw new CjhError("overflow", `${error.message}\n${whatFills(context)} ${advice}`);
  }

  afterAnswer(): void {
    const session = this.#session;
    if (this.#suspected)
      session.append({ type: "state", state: { [`window ${session.options.model.name}`]: this.#suspected } });
    this.#suspected = undefined;
  }

  afterTurn(): void {
    this.#swapIn();
  }

  beforeTurn(): void {
    this.#fruitless = 0;
    this.#suspected = undefined;
  }

  /** A summary now, at the user's word. Resolves to what came of it. */
  async compact(signal: Signal): Promise<string> {
    const { context, options } = this.#session;
    const before = context.tokens;
    const cuts = [options.compaction?.keep ?? KEEP, 0].map((keep) => cutIn(context.messages, keep, 0));
    const cut =
      cuts.find((each) => replaceable(context, each) > context.estimate / 20) ??
      cuts.find((each) => replaceable(context, each) > 0);
    if (cut === undefined) return "There is nothing to summarise yet.";
    this.#pending ??= this.#summariser(cut);
    const pending = this.#pending;
    await this.#await(pending, signal);
    if (!this.#swapIn() && before > this.threshold) await this.#squeeze(signal, true, false);
    if (context.tokens < before)
      return `The prompt went from ${shortCount(before)} to ${shortCount(context.tokens)} tokens.`;
    return `Nothing was changed, since the summary failed: ${pending.failure}.`;
  }

  /** Gives up a summary that is being written. */
  cancel(isClosing = false): void {
    const session = this.#session;
    if (!this.#pending || this.#pending.settled) return;
    this.#pending.cancel();
    this.#pending = undefined;
    if (isClosing)
      session.append({
        type: "state",
        state: { "summaries lost": Number(session.context.state.get("summaries lost") ?? 0) + 1 },
      });
  }

  /** The threshold, unless what no summary removes has reached it. */
  #limit(): number {
    const { context } = this.#session;
    const { threshold } = this;
    if (context.tokens <= threshold) return threshold;
    const movable = context.messages.filter(
      (message) => !outlasts(message, context.notes) || message.text.length > this.#pasteChars(),
    );
    const fixed =
      (context.estimate - movable.reduce((sum, message) => sum + messageTokens(message), 0)) *
      Math.min(2, context.scale);
    if (fixed < threshold * 0.8) return threshold;
    this.#warn(`No summary can bring the prompt under ${shortCount(threshold)} tokens.`);
    return Math.min(fixed + Math.max(LEAST_ROOM, threshold / 2), this.window * 0.85);
  }

  #workMessages(): number {
    return this.#session.context.messages.filter(({ type }) => type !== "user").length;
  }

  #pasteChars(): number {
    return Math.max(2000, Math.floor(this.threshold / 2));
  }

  #foldables(): Foldable[] {
    const { context, options } = this.#session;
    return options.store ? foldablesIn(context.messages, this.threshold / 4) : [];
  }

  #foldWhatPays(): void {
    const { context, options } = this.#session;
    const old = this.#foldables().filter(({ age, inUse }) => age >= RECENT_ROUNDS && !inUse);
    if (old.length === 0) return;
    const { prices, cacheMs = UNKNOWN_CACHE_MS } = options.model.facts;
    const { at = 0, rewrite } = context.answered ?? {};
    const isCold = rewrite !== undefined || options.host.now() - at > cacheMs;
    this.#fold(isCold ? old : worthFolding(old, context.messages, prices));
  }

  /** Folds where that alone makes good room. Recent results go only if they are most of the prompt. */
  #foldToFit(limit: number): boolean {
    const { context } = this.#session;
    if (this.#pending) return false;
    const all = this.#foldables();
    const old = all.filter(({ age }) => age >= RECENT_ROUNDS);
    const leaves = (folded: Foldable[]): number => context.tokens - savingOf(folded) * Math.min(2, context.scale);
    const enough = [old.filter(({ inUse }) => !inUse), old].find((each) => leaves(each) <= limit * 0.75);
    if (enough) return this.#fold(enough);
    const seen = all.filter(({ age }) => age > 0);
    return (
      leaves(old) - leaves(seen) > limit / 2 && leaves(seen) <= limit * 0.75 && this.#foldDownTo(limit * 0.6, 1, 0)
    );
  }

  /** The oldest first, sparing the newest `rounds`, if that saves at least `least`. */
  #foldDownTo(target: number, rounds: number, least: number): boolean {
    const { context } = this.#session;
    const scale = Math.min(2, context.scale);
    let excess = context.tokens - target;
    const chosen = this.#foldables().filter(({ age, saves }) => {
      const goes = age >= RECENT_ROUNDS || (age >= rounds && excess > 0);
      if (goes) excess -= saves * scale;
      return goes;
    });
    return savingOf(chosen) * scale >= least && this.#fold(chosen);
  }

  #fold(foldables: Foldable[]): boolean {
    const { context, options } = this.#session;
    const { store } = options;
    return (
      foldables.length > 0 && store !== undefined && this.#record(() => foldOf(foldables, context.messages, store))
    );
  }

  /** Nothing is folded whose whole could not be saved. */
  #record(make: () => Fold): boolean {
    let fold: Fold;
    try {
      fold = make();
    } catch (error) {
      this.#session.options.host.log(`Nothing was folded: ${messageOf(error)}`);
      return false;
    }
    this.#session.append(fold);
    return true;
  }

  #begin(isOver: boolean): void {
    const { context, options } = this.#session;
    const cut = cutIn(
      context.messages,
      options.compaction?.keep ?? KEEP,
      isOver ? this.threshold / 4 / context.scale : 0,
    );
    if (replaceable(context, cut) * context.scale <= (isOver ? context.tokens / 10 : 0)) return;
    if (this.#fruitless < MAX_FRUITLESS) this.#pending = this.#summariser(cut);
  }

  #summariser(cut: number): Summariser {
    const { context, options } = this.#session;
    const own = options.compaction?.model;
    const inPlace = !own && context.tokens < this.window * 0.9;
    return new Summariser(this.#session, cut, own ?? options.model, {
      inPlace,
      window: own ? own.facts.window : this.window,
    });
  }

  async #await(summariser: Summariser, signal: Signal): Promise<void> {
    if (!summariser.settled) this.#session.emit({ type: "status", text: "Summarising earlier work" });
    await unlessAborted(this.#session.options.host, signal, summariser.written);
  }

  #swapIn(): boolean {
    const session = this.#session;
    const pending = this.#pending;
    if (!pending?.settled) return false;
    this.#pending = undefined;
    if (session.context.state.get("summaries lost")) session.append({ type: "state", state: { "summaries lost": 0 } });
    const applied = pending.apply(this.#pasteChars());
    if (applied) this.#foldWhatPays();
    else
      session.emit({ type: "notice", text: `A summary failed, and the history is kept as it was: ${pending.failure}` });
    this.#fruitless = applied ? 0 : this.#fruitless + 1;
    if (this.#fruitless >= MAX_FRUITLESS) this.#warn("No more summaries will be asked for in this turn.");
    return applied;
  }

  /** Takes ever harder measures until the prompt fits the window. `isRefused` says that it is known not to. */
  async #squeeze(signal: Signal, isRefused = false, mayAsk = true): Promise<void> {
    const session = this.#session;
    const { context, options } = session;
    const fits = (): boolean => context.tokens <= (isRefused ? this.threshold : this.window * 0.9);
    const cut = (): number => cutIn(context.messages, 0, this.threshold / 4 / context.scale);
    const isWorthIt = (): boolean => replaceable(context, cut()) * context.scale > context.tokens / 10;
    if (this.#pending) await this.#await(this.#pending, signal);
    this.#swapIn();
    if (!fits()) this.#foldDownTo(this.threshold * 0.75, 1, 1);
    if (!fits() && mayAsk && this.#fruitless < MAX_FRUITLESS && isWorthIt()) {
      this.#pending = this.#summariser(cut());
      await this.#await(this.#pending, signal);
      this.#swapIn();
    }
    if (!fits() && isWorthIt())
      new Summariser(session, cut()).digest(Math.floor(this.threshold / 2)).apply(this.#pasteChars());
    const { store } = options;
    // Last, what the model has not even seen. An estimate alone is not reason enough while it may still fit.
    for (
      let most = this.threshold;
      store && most >= 500 && context.tokens > this.window * (isRefused ? 0.9 : 1);
      most = Math.floor(most / 2)
    ) {
      const long = context.messages.filter(
        (message) =>
          message.type !== "assistant" &&
          message.text.length > most * 1.5 &&
          !(message.type === "user" && message.note),
      );
      if (long.length === 0 || (!isRefused && !options.model.facts.window)) continue;
      session.emit({
        type: "notice",
        text: "A message or a result does not fit the context window. The model gets its start and end, and the path of the whole.",
      });
      this.#record(() => {
        const fold = emptyFold();
        for (const message of long) {
          if (message.type === "user") fold.users[String(message.id)] = cutDown(message, most, store);
          if (message.type === "result") fold.results[message.callId] = cutDown(message, most, store);
        }
        return fold;
      });
    }
  }

  #warn(problem: string): void {
    if (!this.#warned) this.#session.emit({ type: "notice", text: `${problem} ${whatFills(this.#session.context)}` });
    this.#warned = true;
  }
}
