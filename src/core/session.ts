import { onAbort } from "./cancel.ts";
import type { Compactor } from "./compaction/compactor.ts";
import { Context } from "./context.ts";
import { CjhError, messageOf } from "./errors.ts";
import type { AgentEvent, SessionEvent } from "./events.ts";
import type { Canceller, Signal } from "./host.ts";
import type { Json } from "./json.ts";
import { type Entry, type Fact, type PromptPrefix, pathToHead, TURN_VERSION } from "./log.ts";
import { costOf, type Enclosure, type Model, type Usage } from "./model.ts";
import { trimToWindow } from "./recent.ts";
import type { SessionOptions } from "./session-options.ts";
import { wellFormed } from "./text.ts";
import { Turn, type TurnResult, type TurnWriter } from "./turn.ts";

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
  /** What no turn has handed over yet. */
  #unsaved: Entry[] = [];
  #head = 0;
  #lastId = 0;
  #seq = 0;
  #running: Canceller | undefined;
  #turn: Turn | undefined;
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
    const { store, keepUnfinished } = this.options;
    const rollBack = store || keepUnfinished ? undefined : this.#mark();
    const isOn = (): boolean => this.#turn === turn;
    const writer: TurnWriter = {
      hasEnded: () => !isOn(),
      append: (fact) => isOn() && this.append(fact),
      emit: (event) => isOn() && this.emit(event),
      note: (key, text) => isOn() && this.note(key, text),
    };
    const turn = new Turn(this, writer, canceller);
    this.#turn = turn;
    return new Promise((resolve) => {
      const end = (error?: CjhError): void => {
        if (!isOn()) return;
        const result = turn.resultWith(error);
        this.#turn = undefined;
        if (error) rollBack?.();
        else if (!store) result.json = JSON.stringify({ version: TURN_VERSION, entries: this.#unsaved.splice(0) });
        resolve(result);
        this.#emitTurnEnd(result);
      };
      // Nothing of it will be kept, so there is nothing to wait for.
      if (rollBack) onAbort(canceller.signal, () => end(canceller.signal.reason as CjhError));
      turn.run(text, files).then(end);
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
    this.#lock();
    this.#running = undefined;
    trimToWindow(context, this.options.window, Infinity);
    this.compactor?.cancel();
    this.context = context;
    this.#unsaved = [];
    this.#head = head;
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
    return tokens === undefined ? undefined : tokens - (this.#turn?.tally.summary.tokens ?? prompt + completion);
  }

  /** Records a request that is no part of the conversation. `child` is the session that made it, if another did. */
  spend({ name, facts }: Model, usage: Usage, origin?: string, child?: string): void {
    const cost = costOf(usage, facts.prices);
    this.#turn?.tally.countTokens(usage, cost);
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
    const { host, store } = this.options;
    const entry = { id: this.nextId, parent: this.#head, at: Math.round(host.now()), ...fact };
    if (store) store(entry);
    else this.#unsaved.push(entry);
    this.#head = this.#lastId = entry.id;
    this.#apply(this.context, entry);
  }

  /** Tells the model `text`, unless that is what it last heard under `key`. An empty text withdraws the note. */
  note(key: string, text: string): void {
    const known = this.context.notes.get(key);
    const news = text || (known && `No longer in force: ${key}.`);
    if (news && news !== known) this.append({ type: "user", text: news, note: key });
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

  /** Returns the function that comes back to now. */
  #mark(): () => void {
    const [context, head, unsaved] = [this.context.copy(), this.#head, this.#unsaved.length];
    return () => {
      this.compactor?.cancel();
      this.context = context;
      this.#head = head;
      this.#unsaved.length = unsaved;
    };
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

  #lock(): Canceller {
    if (this.#running) throw new CjhError("busy", "A turn is running in this session. Wait for it, or cancel it.");
    this.#running = this.options.host.canceller();
    return this.#running;
  }
}

function prefixKey({ model, system, tools }: PromptPrefix): string {
  return JSON.stringify([model, system, tools]);
}
