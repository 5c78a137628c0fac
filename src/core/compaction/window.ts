import { shortCount } from "../text.ts";
import type { CompactableSession } from "./compactable-session.ts";

const UNKNOWN_WINDOW = 128_000;
/** Entries of the log, about 40 rounds, after which a first guess is put to the test again. */
const GUESS_LIFETIME_ENTRIES = 100;

/** What refusals have taught. A window that no server stated may come of one false refusal, so it lapses. */
type LearnedContextLimit = { tokens: number; guesses?: number; until?: number };

/** The size of the model's context window, as far as a session knows it. */
export class ContextWindow {
  readonly #session: CompactableSession;
  /** What a refusal has suggested, until a request has fitted it. */
  #suspected: { tokens: number; isStated: boolean } | undefined;

  constructor(session: CompactableSession) {
    this.#session = session;
  }

  /** Infinite where nothing is known. */
  get known(): number {
    const { options, nextId } = this.#session;
    const { tokens = Infinity, until = Infinity } = this.#learned ?? {};
    const learnt = this.#suspected?.tokens ?? (nextId < until ? tokens : Infinity);
    return Math.min(options.model.facts.window ?? Infinity, learnt);
  }

  get tokens(): number {
    return Math.min(this.known, this.#session.options.model.facts.window ?? UNKNOWN_WINDOW);
  }

  /** The prompt as it is now has been refused, for the `attempt`th time running. */
  recordOverflow(attempt: number, stated = Infinity): void {
    const { tokens } = this.#session.context;
    const isStated = attempt === 1 && stated < tokens;
    this.#suspected = { tokens: isStated ? stated : Math.floor(tokens * (attempt > 1 ? 0.55 : 0.85)), isStated };
  }

  /** A request has been answered. */
  recordSuccess(): void {
    const session = this.#session;
    if (!this.#suspected) return;
    const { tokens, isStated } = this.#suspected;
    const { name } = session.options.model;
    const guesses = this.#learned?.guesses ?? 0;
    const until = session.nextId + GUESS_LIFETIME_ENTRIES * 4 ** guesses;
    session.remember(`window ${name}`, isStated ? { tokens } : { tokens, guesses: guesses + 1, until });
    const kept = `${shortCount(tokens)} tokens${isStated ? "" : " for now"}`;
    session.emit({ type: "notice", text: `${name} found a prompt too long, so its window is taken to be ${kept}.` });
    this.clearSuspectedLimit();
  }

  clearSuspectedLimit(): void {
    this.#suspected = undefined;
  }

  get #learned(): LearnedContextLimit | undefined {
    const { context, options } = this.#session;
    return context.state.get(`window ${options.model.name}`) as LearnedContextLimit | undefined;
  }
}
