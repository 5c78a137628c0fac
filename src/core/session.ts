import { onAbort } from "./cancel.ts";
import type { Compactor } from "./compaction/compactor.ts";
import { Context } from "./context.ts";
import { asCjhError, CjhError, messageOf } from "./errors.ts";
import type { AgentEvent, SessionEvent } from "./events.ts";
import type { Canceller, Signal } from "./host.ts";
import type { Json } from "./json.ts";
import { type Entry, type Fact, type PromptPrefix, pathToHead } from "./log.ts";
import { costOf, type Enclosure, type Model, type Usage } from "./model.ts";
import type { SessionOptions } from "./session-options.ts";
import { TurnUsage } from "./tally.ts";
import { wellFormed } from "./text.ts";
import { runTurn, type TurnResult, toTurnResult } from "./turn.ts";
import type { TurnState, TurnWriter } from "./turn-state.ts";

/** Lets a subclass add its own policy to one turn, such as a rollback or a window of messages. */
export interface TurnHooks {
  /** Whether a cancelled turn ends at once, without waiting for its tools to stop. */
  endsAtOnceOnCancel?: boolean;
  /** Runs before each request. `turnId` is the id of the turn's first entry. */
  beforeRequest?(turnId: number): void;
  /** Runs before anyone is told that the turn has ended. It may fill in the result. */
  onEnd?(result: TurnResult): void;
}

/** One conversation: its log, its listeners, and at most one running turn. */
export class Session {
  /** Names it in events, and to providers that cache by conversation. */
  readonly id: string;
  /** Its settings, with every default filled in. */
  options: SessionOptions;
  /** The prompt as it stands: `messages`, `tokens`, and what has been `spent`. */
  context: Context = new Context();
  /** Messages pushed here during a turn go in at its next round. */
  readonly steering: string[] = [];
  readonly #listeners = new Set<(event: SessionEvent) => unknown>();
  /** The id of the entry that the next one follows. */
  protected head = 0;
  #lastId = 0;
  #seq = 0;
  #running: Canceller | undefined;
  #turn: TurnState | undefined;
  #compactor: Compactor | undefined;

  constructor(id: string, options: SessionOptions) {
    this.id = id;
    this.options = options;
  }

  /** While it is, a new turn is refused. */
  get busy(): boolean {
    return !!this.#running;
  }

  /** It is busy with a turn, and not with a summary or a call that the user asked for. */
  get isInTurn(): boolean {
    return !!this.#turn;
  }

  /** The number of the last event. */
  get seq(): number {
    return this.#seq;
  }

  /** The id that the next entry gets. */
  get nextId(): number {
    return this.#lastId + 1;
  }

  /** There with the option `compaction`. Its `compact()` summarises now. */
  get compactor(): Compactor | undefined {
    this.#compactor ??= this.options.compaction?.start(this);
    return this.#compactor;
  }

  /** Runs one turn, with no callbacks. It throws `busy` as `send` does, but never rejects: the result says how the turn ended. */
  run(text: string, files?: Enclosure[]): Promise<TurnResult> {
    const canceller = this.#lock();
    const hooks = this.createTurnHooks();
    const turn = this.#createTurn(canceller.signal, hooks);
    this.#turn = turn;
    return new Promise((resolve) => {
      const end = (error?: CjhError): void => {
        if (this.#turn !== turn) return;
        const result = toTurnResult(turn, error);
        this.#turn = undefined;
        hooks.onEnd?.(result);
        resolve(result);
        this.#emitTurnEnd(result);
      };
      if (hooks.endsAtOnceOnCancel) onAbort(turn.signal, () => end(asCjhError(turn.signal.reason)));
      const cancelTimeLimit = this.#startTimeLimit(canceller);
      runTurn(turn, text, files)
        .finally(cancelTimeLimit)
        .then(
          () => end(),
          (thrown) => end(this.#logFailure(thrown)),
        );
    });
  }

  /** Keeps it busy with `work` that is no turn. `cancel` aborts the signal. */
  async occupy<T>(work: (signal: Signal) => Promise<T>): Promise<T> {
    return work(this.#lock().signal).finally(() => {
      this.#running = undefined;
    });
  }

  /** Stops the running turn. Unless unfinished turns are kept, it is rolled back and another can start at once. */
  cancel(): void {
    if (this.#running) this.compactor?.cancel();
    this.#running?.abort(new CjhError("cancelled", "Interrupted."));
  }

  /** Forgets the conversation. The settings and listeners stay. */
  clear(): void {
    this.load([]);
  }

  /** Replaces the conversation with the one in a log that `store` was given. */
  load(entries: readonly Entry[]): void {
    const context = new Context();
    for (const entry of pathToHead(entries)) this.#apply(context, entry);
    const lastId = entries.reduce((most, { id }) => Math.max(most, id), 0);
    this.adopt(context, entries.at(-1)?.id ?? 0, lastId);
  }

  /** As `load`, for a log too long to hold: takes the `context` that it was applied to, its last id and its highest. */
  adopt(context: Context, head: number, lastId: number): void {
    this.#throwIfBusy();
    this.compactor?.cancel();
    this.context = context;
    this.head = head;
    this.#lastId = Math.max(this.#lastId, lastId);
  }

  /** Stores a value with the session, in `context.state`. The model is not sent it. */
  remember(key: string, value: Json): void {
    this.append({ type: "state", state: { [key]: value } });
  }

  /** What `limits.tokens` leaves of the running turn or, between turns, of the session. */
  get spare(): number | undefined {
    const { tokens } = this.options.limits;
    const { prompt, completion } = this.context.spent;
    return tokens === undefined ? undefined : tokens - (this.#turn?.usage.summary.tokens ?? prompt + completion);
  }

  /** Records a request that is no part of the conversation. `child` is the session that made it, if another did. */
  spend({ name, facts }: Model, usage: Usage, origin?: string, child?: string): void {
    const cost = costOf(usage, facts.prices);
    this.#turn?.usage.countTokens(usage, cost);
    this.append({ type: "spent", usage, origin, model: name, cost, child });
  }

  /** Calls `listener` with every event. Returns a function that stops that. */
  subscribe(listener: (event: SessionEvent) => unknown): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Numbers an event and tells the listeners. */
  emit(event: AgentEvent): void {
    const numbered = { ...event, session_id: this.id, seq: ++this.#seq };
    // One may start a turn, whose own listeners must not hear the end of this one.
    for (const listener of [...this.#listeners])
      if (this.#listeners.has(listener)) this.notifyListener(listener, numbered);
  }

  /** Adds an entry to the log. */
  append(fact: Fact): void {
    const { host } = this.options;
    const entry = { id: this.nextId, parent: this.head, at: Math.round(host.now()), ...fact };
    this.saveEntry(entry);
    this.head = entry.id;
    this.#lastId = entry.id;
    this.#apply(this.context, entry);
  }

  /** Tells the model `text`, unless that is what it last heard under `key`. An empty text withdraws the note. */
  note(key: string, text: string): void {
    const known = this.context.notes.get(key);
    const update = text || (known && `No longer in force: ${key}.`);
    if (update && update !== known) this.append({ type: "user", text: update, note: key });
  }

  /** Brings the model up to date. The start of the prompt is renewed only where its cache is lost anyway. */
  async brief(writer: TurnWriter = this): Promise<void> {
    const { model, tools, brief } = this.options;
    const { system, notes = {}, lateNotes } = await brief([...this.context.notes.keys()]);
    const listed = tools.filter((tool) => !tool.unlisted);
    const specs = listed.map(({ name, description, parameters }) => ({ name, description, parameters }));
    const setup: PromptPrefix = { type: "setup", model: model.name, system: wellFormed(system), tools: specs, notes };
    if (prefixKey(setup) !== prefixKey(this.context.setup)) writer.append(setup);
    for (const [key, text] of Object.entries({ ...notes, ...lateNotes })) writer.note(key, text);
  }

  protected saveEntry(entry: Entry): void {
    this.options.store?.(entry);
  }

  protected createTurnHooks(): TurnHooks {
    return {};
  }

  /** What a listener throws, or rejects with, goes to the log and no further. */
  protected notifyListener<T>(listener: ((value: T) => unknown) | undefined, value: T): void {
    const report = (error: unknown): void => this.options.host.log(`A listener threw: ${messageOf(error)}`, true);
    try {
      (listener?.(value) as Promise<unknown> | undefined)?.catch?.(report);
    } catch (error) {
      report(error);
    }
  }

  #apply(context: Context, entry: Entry): void {
    context.apply(entry);
    this.compactor?.apply(context, entry);
  }

  #createTurn(signal: Signal, hooks: TurnHooks): TurnState {
    const hasEnded = (): boolean => this.#turn !== turn;
    const turn: TurnState = {
      id: this.nextId,
      session: this,
      signal,
      usage: new TurnUsage(this.options.host),
      replyText: "",
      truncatedReplies: 0,
      writer: {
        hasEnded,
        append: (fact) => {
          if (!hasEnded()) this.append(fact);
        },
        emit: (event) => {
          if (!hasEnded()) this.emit(event);
        },
        note: (key, text) => {
          if (!hasEnded()) this.note(key, text);
        },
      },
      prepareContext: () => {
        hooks.beforeRequest?.(turn.id);
        return this.compactor?.beforeRound(signal);
      },
    };
    return turn;
  }

  /** Returns a function that cancels the timer, if the session has a time limit. */
  #startTimeLimit(canceller: Canceller): (() => void) | undefined {
    const { host, limits } = this.options;
    const { ms } = limits;
    if (ms === undefined) return undefined;
    return host.after(ms, () => canceller.abort(new CjhError("limit", `Stopped at the time limit of ${ms / 1000} s.`)));
  }

  #logFailure(thrown: unknown): CjhError {
    const error = asCjhError(thrown);
    const details = thrown instanceof CjhError ? error.message : (thrown as Error | undefined)?.stack;
    this.options.host.log(`The turn ended: ${error.code}: ${details}`);
    return error;
  }

  #emitTurnEnd({ error, finishReason, summary }: TurnResult): void {
    // What was said to a turn that has stopped must not follow the next message.
    for (const text of this.steering.splice(0))
      this.emit({ type: "notice", text: `Not sent, since the turn ended: ${text}` });
    if (error && finishReason !== "cancelled")
      this.emit({ type: "error", message: error.message, code: error.code, retryable: error.retryable });
    this.#running = undefined;
    this.emit({ type: "done", finish_reason: finishReason, summary });
  }

  #throwIfBusy(): void {
    if (this.#running) throw new CjhError("busy", "A turn is running in this session. Wait for it, or cancel it.");
  }

  #lock(): Canceller {
    this.#throwIfBusy();
    this.#running = this.options.host.canceller();
    return this.#running;
  }
}

function prefixKey({ model, system, tools }: PromptPrefix): string {
  return JSON.stringify([model, system, tools]);
}
