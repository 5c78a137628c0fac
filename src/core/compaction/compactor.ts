import { throwIfAborted, unlessAborted } from "../cancel.ts";
import type { Context } from "../context.ts";
import { CjhError } from "../errors.ts";
import type { Signal } from "../host.ts";
import type { Entry } from "../log.ts";
import type { Call, Reply, ResultMessage } from "../model.ts";
import type { Session } from "../session.ts";
import { shortCount } from "../text.ts";
import { messageTokens } from "../tokens.ts";
import type { ToolOutput } from "../tool.ts";
import { whatFills } from "./breakdown.ts";
import { cacheMiss } from "./cache-miss.ts";
import { cutDownTo, foldDownTo, foldToFit, foldWhatPays, withdrawUnanswered } from "./folding.ts";
import { shortResult } from "./results.ts";
import { applyRewrite, outlasts, SUMMARY } from "./rewrites.ts";
import type { Compaction, CompactionSettings } from "./settings.ts";
import { type Spill, spillInto, spillReader } from "./spill.ts";
import { SUMMARY_TOKENS, Summariser } from "./summariser.ts";
import { cutIn, isPaste, oldestKept, replaceable } from "./summary.ts";
import { Window } from "./window.ts";

export type Compacted = Session & { readonly compactor: Compactor };

export function compaction(settings: CompactionSettings): Compaction {
  return { ...settings, tools: settings.spill ? [] : [spillReader()], start: (session) => new Compactor(session) };
}

const THRESHOLD = 64_000;
const KEEP = 6;
/** Below this size, no window or price would change what is done. */
const STUDY_FROM = 8000;
const MAX_FRUITLESS = 2;
const MAX_OVERFLOWS = 4;
/** The room for work where what must stay is past the threshold by itself. */
const LEAST_ROOM = 8000;
/** The state that counts summaries given up running because cjh ended. */
const LOST = "summaries lost";

/** Keeps a session's prompt small: by folding where that pays, and by a summary where that is not enough. */
export class Compactor {
  readonly #session: Compacted;
  readonly #window: Window;
  #pending: Summariser | undefined;
  #fruitless = 0;
  #warned = false;

  constructor(session: Session) {
    this.#session = session as Compacted;
    this.#window = new Window(session);
  }

  get window(): number {
    return this.#window.tokens;
  }

  /** What the window leaves for a reply, where it is known. The prompt's size is partly an estimate. */
  get fits(): number | undefined {
    const { known } = this.#window;
    return known < Infinity ? Math.floor(Math.max(known / 20, known * 0.95 - this.#session.context.tokens)) : undefined;
  }

  /** What a summary that is being written will cost. */
  get reserved(): number {
    return this.#pending?.reserved ?? 0;
  }

  get threshold(): number {
    return Math.min(this.#session.options.compaction?.tokens || THRESHOLD, Math.floor(this.window * 0.75));
  }

  get spill(): Spill {
    return this.#session.options.compaction?.spill ?? spillInto(this.#session);
  }

  apply(context: Context, entry: Entry): void {
    applyRewrite(context, entry);
  }

  resultOf(call: Call, output: ToolOutput): ResultMessage {
    const { options, context } = this.#session;
    return shortResult(call, output, options.compaction?.resultChars, this.spill, context.messages);
  }

  beforeTurn(): void {
    this.#fruitless = 0;
    this.#window.forget();
  }

  /** Resolves at once, unless the window is about to overflow. */
  async beforeRound(signal: Signal): Promise<void> {
    const session = this.#session;
    const { context, options } = session;

    if (context.tokens > STUDY_FROM) options.model.study?.();
    this.swapIn();
    const limit = this.#limit();
    if (!this.#pending) {
      const isOver = context.tokens > limit && !foldToFit(session, limit);
      if (isOver || this.#isLong()) this.#begin(this.#keep, isOver);
    }
    if (!this.#pending) foldWhatPays(session);
    // A summary takes rounds to write, and the prompt must not run away meanwhile. But the summary would undo what
    // a fold has cached, so only a threshold that the user chose is held closely.
    if (context.tokens > limit * (options.compaction?.tokens ? 1.1 : 1.5))
      foldDownTo(session, limit * 0.75, context.tokens / 10);
    // Runs too short for any summary to finish would otherwise each pay for one.
    if (Number(context.state.get(LOST)) >= 2) await this.#finish(signal);
    if (context.tokens <= this.window * 0.9) return;
    await this.#squeeze(signal, this.window * 0.9);
    // A guess at the window is no reason to cut what may still fit.
    if (options.model.facts.window) cutDownTo(session, this.window);
  }

  /** Makes the prompt smaller after the provider found it too long, or throws where that cannot be done. */
  async afterOverflow(error: CjhError & { window?: number }, attempt: number, signal: Signal): Promise<void> {
    const { context } = this.#session;
    const { estimate } = context;
    this.#window.refused(attempt, error.window);
    if (attempt <= MAX_OVERFLOWS) {
      await this.#squeeze(signal, this.threshold);
      cutDownTo(this.#session, this.window * 0.9);
    }
    if (context.estimate < estimate) return;
    this.#window.forget();
    const advice = "Use a model with a larger context window, or shorten the largest part.";
    const fills = whatFills(context);
    const rest = withdrawUnanswered(this.#session)
      ? `${advice} Your message was withdrawn, so the session can go on.`
      : advice;
    throw new CjhError("overflow", `${error.message}\n${fills} ${rest}`);
  }

  afterAnswer({ usage, model, dropped }: Reply, sentAt: number): void {
    const session = this.#session;
    this.#window.fitted();
    const miss = usage && !model && !dropped?.length && cacheMiss(session.context.answered, usage, sentAt);
    if (miss) session.emit({ type: "notice", text: miss });
  }

  /** With no `store`, a turn is handed over as it ends, and a summary that came later might never be stored. */
  async afterTurn(signal: Signal): Promise<void> {
    if (this.#session.options.store) this.swapIn();
    else await this.#finish(signal);
  }

  /** A summary now, at the user's word. Resolves to what came of it. */
  compact(wish?: string): Promise<string> {
    return this.#session.occupy((signal) => this.#compact(signal, wish));
  }

  async #compact(signal: Signal, wish?: string): Promise<string> {
    const { context } = this.#session;
    if (context.messages.length > 0) await this.#session.brief();
    const before = context.tokens;
    const cuts = [this.#keep, 0].map((keep) => cutIn(context.messages, keep, 0));
    const cut = cuts.find((each, at) => replaceable(context, each, this) > (at === 0 ? context.estimate / 20 : 0));
    if (cut === undefined) return "There is nothing to summarise yet.";
    if (wish) this.cancel();
    this.#pending ??= new Summariser(this.#session, cut).ask(wish);
    const pending = this.#pending;
    await this.#finish(signal);
    if (pending.failure && before > this.threshold) this.#digest();
    if (context.tokens >= before) return `Nothing was changed, since the summary failed: ${pending.failure}`;
    return `The prompt went from ${shortCount(before)} to ${shortCount(context.tokens)} tokens.`;
  }

  /** Puts in a summary that has been written. Only between rounds. */
  swapIn(): void {
    const session = this.#session;
    const pending = this.#pending;
    if (!pending?.settled) return;
    this.#pending = undefined;
    if (session.context.state.get(LOST)) session.remember(LOST, 0);
    this.#fruitless = pending.apply() ? 0 : this.#fruitless + 1;
    if (this.#fruitless === 0) foldWhatPays(session);
    else session.emit({ type: "notice", text: `A summary failed, and nothing was lost: ${pending.failure}` });
    if (this.#fruitless >= MAX_FRUITLESS) this.#warn("No more summaries will be asked for in this turn.");
  }

  /** Gives up a summary that is being written. */
  cancel(): void {
    this.#pending?.cancel();
    this.#pending = undefined;
  }

  /** For when cjh ends. */
  close(): void {
    const session = this.#session;
    this.swapIn();
    if (this.#pending) session.remember(LOST, Number(session.context.state.get(LOST) ?? 0) + 1);
    this.cancel();
  }

  get #keep(): number {
    return this.#session.options.compaction?.keep ?? KEEP;
  }

  /** The threshold, unless what no summary removes has nearly reached it. */
  #limit(): number {
    const { context } = this.#session;
    const { threshold } = this;
    if (context.tokens <= threshold) return threshold;
    const since = oldestKept(context, this);
    const movable = context.messages.filter(
      (each) => !outlasts(each, context.notes, since) || isPaste(each, threshold),
    );
    const fixed = movable.reduce((left, each) => left - messageTokens(each), context.estimate) * context.plausibleScale;
    if (fixed < threshold * 0.8) return threshold;
    this.#warn(`No summary can bring the prompt under ${shortCount(threshold)} tokens.`);
    return Math.min(fixed + Math.max(LEAST_ROOM, threshold / 2), this.window * 0.85);
  }

  /** The user's messages from before the last summary stay for good, so they do not count. */
  #isLong(): boolean {
    const { context, options } = this.#session;
    const most = options.compaction?.messages;
    const summary = most ? context.messages.findIndex((each) => each.type === "user" && each.note === SUMMARY) : 0;
    return !!most && context.messages.length - summary - 1 > Math.max(most, this.#keep + 2);
  }

  /** Where a summary would end, if one is worth it. One for size must take a tenth off, and spares recent rounds. */
  #cut(keep: number, forSize: boolean): number | undefined {
    const { context } = this.#session;
    const cut = cutIn(context.messages, keep, forSize ? this.threshold / 4 / context.scale : 0);
    return replaceable(context, cut, this) * context.scale > (forSize ? context.tokens / 10 : 0) ? cut : undefined;
  }

  #begin(keep: number, forSize: boolean): void {
    const { spare = Infinity, context } = this.#session;
    const mayAsk = this.#fruitless < MAX_FRUITLESS && spare > 2 * context.tokens + SUMMARY_TOKENS;
    const cut = mayAsk ? this.#cut(keep, forSize) : undefined;
    if (cut !== undefined) this.#pending = new Summariser(this.#session, cut).ask();
  }

  #digest(): void {
    const cut = this.#cut(0, true);
    if (cut !== undefined) new Summariser(this.#session, cut).digest().apply();
  }

  async #finish(signal: Signal): Promise<void> {
    if (!this.#pending) return;
    if (!this.#pending.settled) this.#session.emit({ type: "status", text: "Summarising earlier work" });
    await unlessAborted(this.#session.options.host, signal, this.#pending.written);
    throwIfAborted(signal);
    this.swapIn();
  }

  /** Takes ever harder measures until the prompt is within `target`. */
  async #squeeze(signal: Signal, target: number): Promise<void> {
    const isOver = (): boolean => this.#session.context.tokens > target;
    await this.#finish(signal);
    if (isOver()) foldDownTo(this.#session, this.threshold * 0.75);
    if (isOver()) this.#begin(0, true);
    await this.#finish(signal);
    if (isOver()) this.#digest();
  }

  #warn(problem: string): void {
    if (!this.#warned) this.#session.emit({ type: "notice", text: `${problem} ${whatFills(this.#session.context)}` });
    this.#warned = true;
  }
}
