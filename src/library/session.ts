import { onAbort } from "../core/cancel.ts";
import type { Context } from "../core/context.ts";
import type { SessionEvent } from "../core/events.ts";
import type { Signal } from "../core/host.ts";
import type { Entry } from "../core/log.ts";
import type { Attachment, Enclosure, Link, Message } from "../core/model.ts";
import { Session, type TurnHooks } from "../core/session.ts";
import type { TurnResult } from "../core/turn.ts";
import type { Agent } from "./agent.ts";
import { EventQueue } from "./event-queue.ts";
import { assertUsage, type Callbacks, mergeSettings, type SessionSettings } from "./options.ts";
import { parseStoredTurns, serializeTurn } from "./stored-turns.ts";
import { trimToWindow } from "./window.ts";

/** An image or another file: its media type in `mime`, and either `data` in base 64 or a `url`, with `expiresAt` if known. */
export type InputFile = (Omit<Attachment, "name"> | Omit<Link, "name">) & { name?: string };

/** Options for one turn. Its callbacks are called in addition to the session's. */
export interface SendOptions extends Callbacks {
  files?: readonly InputFile[];
  /** Cancels the turn. */
  signal?: Signal;
}

/**
 * A running turn. Await it for the result, or iterate over its events. Both throw a `CjhError` if the turn fails.
 * Awaiting a cancelled turn throws too, and leaving the loop early cancels the turn.
 */
export type RunningTurn = Promise<TurnResult> & AsyncIterable<SessionEvent>;

const CALLBACKS: Partial<Record<SessionEvent["type"], keyof Callbacks>> = {
  delta: "onText",
  reasoning: "onReasoning",
  discard: "onDiscard",
  tool_start: "onToolCall",
  tool_result: "onToolResult",
  round: "onRound",
  notice: "onNotice",
};

/** One conversation: its history, system prompt, parameters and listeners. */
export class AgentSession extends Session {
  #agent: Agent;
  #settings: SessionSettings;
  /** With no `store`, these entries wait to go into the `json` of the next turn that finishes. */
  #unsaved: Entry[] = [];

  constructor(id: string, agent: Agent, settings: SessionSettings) {
    super(id, agent.optionsFor(settings));
    this.#agent = agent;
    this.#settings = settings;
  }

  /** The history that is sent to the model. */
  get messages(): readonly Message[] {
    return this.context.messages;
  }

  /** Starts a turn. If one is running already, this throws at once, with the code `busy`. */
  send(text: string, options: SendOptions = {}): RunningTurn {
    assertUsage(
      typeof text === "string" && (!options.signal || "aborted" in options.signal),
      "send needs a string as its text, and its signal must be an AbortSignal.",
    );
    const outcome = this.run(text, options.files?.map(toEnclosure));
    const listeners: Callbacks[] = [this.options as Callbacks, options];
    const invokeCallbacks = (name: keyof Callbacks | undefined, value: unknown): void => {
      for (const each of listeners) this.notifyListener(name && (each[name] as (value: unknown) => unknown), value);
    };
    const queue = new EventQueue();
    const cancel = (): void => {
      if (!queue.hasEnded) this.cancel();
    };
    const stopListening = this.subscribe((event) => {
      queue.push(event);
      if (queue.hasEnded) stopListening();
      invokeCallbacks(CALLBACKS[event.type], "text" in event ? event.text : event);
    });
    const stopFollowingSignal = options.signal && onAbort(options.signal, cancel);
    // A failure stays an unhandled rejection unless the application awaits it, iterates or has an `onDone`.
    const markHandled = (): unknown => turn.catch(() => {});
    const turn = outcome.then((result) => {
      const isCancelled = result.finishReason === "cancelled";
      stopFollowingSignal?.();
      if (isCancelled || listeners.some(({ onDone }) => onDone)) markHandled();
      if (!isCancelled) invokeCallbacks("onDone", result);
      if (result.error) throw result.error;
      return result;
    });
    async function* read(): AsyncGenerator<SessionEvent> {
      yield* queue.read();
      if ((await outcome).finishReason !== "cancelled") await turn;
    }
    return Object.assign(turn, {
      [Symbol.asyncIterator](): AsyncIterator<SessionEvent> {
        const events = read();
        markHandled();
        // This cannot be a generator's `finally`, which QuickJS runs only after the loop has been left.
        const leave = async (): Promise<IteratorReturnResult<unknown>> => {
          cancel();
          return { done: true, value: undefined };
        };
        return { next: () => events.next(), return: leave };
      },
    });
  }

  /**
   * Replaces the conversation with stored turns, oldest first. Pass a list of each turn's `json`, or one text with a
   * turn on each line.
   */
  restore(turns: string | readonly (string | object)[]): void {
    this.load(parseStoredTurns(turns));
  }

  /**
   * Changes settings and keeps the conversation. With `agent`, the session moves to that agent's server, protocol and
   * tools.
   */
  configure(changes: SessionSettings, agent: Agent = this.#agent): void {
    const settings = mergeSettings(this.#settings, changes);
    this.options = agent.optionsFor(settings);
    this.#agent = agent;
    this.#settings = settings;
  }

  /** Like `Session.adopt`, and then forgets the messages that do not fit the `window`. */
  override adopt(context: Context, head: number, lastId: number): void {
    super.adopt(context, head, lastId);
    trimToWindow(context, this.options.window, Infinity);
    this.#unsaved = [];
  }

  protected override saveEntry(entry: Entry): void {
    if (this.options.store) super.saveEntry(entry);
    else this.#unsaved.push(entry);
  }

  protected override createTurnHooks(): TurnHooks {
    const { store, keepUnfinished } = this.options;
    const rollBack = store || keepUnfinished ? undefined : this.#createRollback();
    return {
      // A turn that is rolled back keeps nothing, so there is no reason to wait for its tools.
      endsAtOnceOnCancel: rollBack !== undefined,
      beforeRequest: (turnId) => trimToWindow(this.context, this.options.window, turnId),
      onEnd: (result) => {
        if (result.error) rollBack?.();
        else if (!store) result.json = serializeTurn(this.#unsaved.splice(0));
      },
    };
  }

  /** Returns a function that puts the conversation back as it is now. */
  #createRollback(): () => void {
    const context = this.context.copy();
    const { head } = this;
    const unsavedCount = this.#unsaved.length;
    return () => {
      this.compactor?.cancel();
      this.context = context;
      this.head = head;
      this.#unsaved.length = unsavedCount;
    };
  }
}

function toEnclosure(file: InputFile): Enclosure {
  const { mime, name = "file", url, data, expiresAt } = file as Partial<Link & Attachment>;
  assertUsage(mime?.includes("/"), "A file needs its media type in mime, such as image/png.");
  assertUsage(typeof (url ?? data) === "string", "A file needs a url, or data in base 64.");
  return (url ? { name, mime, url, expiresAt: expiresAt && +expiresAt } : { name, mime, data }) as Enclosure;
}
