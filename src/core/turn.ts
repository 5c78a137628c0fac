import { Batch } from "./batch.ts";
import { throwIfAborted, unlessAborted } from "./cancel.ts";
import { asCjhError, CjhError } from "./errors.ts";
import type { AgentEvent, FinishReason, TurnSummary } from "./events.ts";
import type { Canceller } from "./host.ts";
import type { Fact } from "./log.ts";
import { costOf, type Enclosure, type Part, type Reply } from "./model.ts";
import { trimToWindow } from "./recent.ts";
import type { Parallelism } from "./scheduler.ts";
import type { Session } from "./session.ts";
import { TurnUsage } from "./tally.ts";
import { plural, wellFormed } from "./text.ts";
import { usageOf } from "./tokens.ts";

/** How a turn ended. */
export interface TurnResult {
  /** The last assistant message. */
  reply: string;
  /** `stop` where it finished, and else `limit`, `cancelled` or `error`. */
  finishReason: FinishReason;
  /** The output limit cut the reply short. */
  cut?: boolean;
  /** Set unless it finished. */
  error?: CjhError;
  /** Its rounds, tool calls, tokens and time. */
  summary: TurnSummary;
  /** How far its calls overlapped. */
  parallel: Parallelism;
  /** One line of JSON to store, which `restore` takes back. It is empty unless the turn finished. */
  json: string;
}

/** What a turn writes to its session with. Once the turn is rolled back, this writes nothing. */
export interface TurnWriter {
  hasEnded?(): boolean;
  append(fact: Fact): unknown;
  emit(event: AgentEvent): unknown;
  note(key: string, text: string): unknown;
}

const MAX_CONTINUATIONS = 3;
/** A turn that is cancelled this early still logs its message, unless the briefing hangs. */
const BRIEFING_GRACE_MS = 2000;
const CONTINUE = "Your reply was cut off at the output limit. Go on from exactly where it stopped.";

/** The loop: ask the model, run its calls, and ask again until it makes none. */
export class Turn {
  readonly #session: Session;
  readonly #writer: TurnWriter;
  readonly #canceller: Canceller;
  /** Of its first entry. */
  readonly #id: number;
  readonly tally: TurnUsage;
  #reply = "";
  /** How many replies running were cut off in their text. */
  #cuts = 0;
  #toolRounds = 0;

  constructor(session: Session, writer: TurnWriter, canceller: Canceller) {
    this.#writer = writer;
    this.#session = session;
    this.#canceller = canceller;
    this.#id = session.nextId;
    this.tally = new TurnUsage(session.options.host);
  }

  /** Resolves to what ended it, unless it finished. */
  async run(text: string, files?: Enclosure[]): Promise<CjhError | undefined> {
    const { host, limits } = this.#session.options;
    const { ms } = limits;
    const timeUp = (): void =>
      this.#canceller.abort(new CjhError("limit", `Stopped at the time limit of ${Number(ms) / 1000} s.`));
    const cancelTimer = ms === undefined ? undefined : host.after(ms, timeUp);
    let error: CjhError | undefined;
    try {
      await unlessAborted(host, this.#canceller.signal, this.#session.brief(this.#writer), BRIEFING_GRACE_MS);
      this.#session.compactor?.beforeTurn();
      this.#hear(text, files);
      while (await this.#round());
      await this.#session.compactor?.afterTurn(this.#canceller.signal);
    } catch (thrown) {
      error = asCjhError(thrown);
      host.log(
        `The turn ended: ${error.code}: ${thrown instanceof CjhError ? error.message : (thrown as Error)?.stack}`,
      );
    }
    cancelTimer?.();
    return error;
  }

  resultWith(error: CjhError | undefined): TurnResult {
    const { summary, parallel } = this.tally;
    return {
      reply: this.#reply,
      finishReason: finishReasonOf(error),
      error,
      summary,
      parallel,
      json: "",
      cut: this.#cuts > 0,
    };
  }

  #hear(text: string, files?: Enclosure[]): void {
    const message_id = `m${this.#session.nextId}`;
    const attached = files?.length ? files : undefined;
    this.#writer.append({ type: "user", text: wellFormed(text), files: attached });
    this.#writer.emit({
      type: "user_message",
      text,
      turn_id: `t${this.#id}`,
      message_id,
      files: attached?.map(({ name }) => name),
    });
  }

  /** Resolves to whether the turn goes on. */
  async #round(): Promise<boolean> {
    const session = this.#session;
    const { signal } = this.#canceller;
    const { limits, window } = session.options;
    throwIfAborted(signal);
    for (const text of session.steering.splice(0)) this.#hear(text);
    this.tally.checkLimits(limits);
    trimToWindow(session.context, window, this.#id);
    await session.compactor?.beforeRound(signal);
    const { reply, batch } = await this.#askUntilItFits();
    const { results, width, savedMs } = await batch.finish();
    this.tally.countCalls(batch.calls, results, width, savedMs);
    if (results.length > 0) {
      this.#toolRounds++;
      throwIfAborted(signal);
    }
    this.#cuts = reply.cut && results.length === 0 ? this.#cuts + 1 : 0;
    if (this.#cuts > MAX_CONTINUATIONS) {
      throw new CjhError(
        "limit",
        `The output limit cut off ${plural(this.#cuts, "answer")} running. Raise max_tokens, or use a larger context window.`,
      );
    }
    const goesOn = this.#cuts > 0 && !!session.options.continueCut;
    if (goesOn) this.#writer.append({ type: "user", text: CONTINUE, note: "cut" });
    return results.length > 0 || goesOn || session.steering.length > 0;
  }

  async #askUntilItFits(): Promise<{ reply: Reply; batch: Batch }> {
    const { compactor, context, options } = this.#session;
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#ask(
          this.tally.remainingBudget(options.limits.tokens, context.tokens + (compactor?.reserved ?? 0)),
        );
      } catch (error) {
        if (!compactor || !(error instanceof CjhError) || error.code !== "overflow") throw error;
        await compactor.afterOverflow(error, attempt, this.#canceller.signal);
      }
    }
  }

  /** Streams one reply into the log. Its calls are in the batch, where those that only read may have begun. */
  async #ask(affords: number | undefined): Promise<{ reply: Reply; batch: Batch }> {
    const session = this.#session;
    const { host, model, toolRounds } = session.options;
    const writer = this.#writer;
    const mayCall = this.#toolRounds < toolRounds;
    const { signal } = this.#canceller;
    const { prompt } = session.context;
    const sentAt = host.now();
    let attempt = 0;
    let message_id = `m${session.nextId}`;
    let batch = new Batch(session, writer, message_id, signal);
    let said = "";
    const onPart = (part: Part): void => {
      if (signal.aborted) return;
      if (part.type === "call") mayCall && batch.add(part.call);
      else if (part.type === "status" || part.type === "notice") writer.emit(part);
      else if (part.type === "spent") session.spend(model, part.usage);
      else if (part.type === "discard") {
        batch.discard();
        writer.emit({ type: "discard", message_id });
        message_id = `m${session.nextId}.${++attempt}`;
        batch = new Batch(session, writer, message_id, signal);
        said = "";
      } else {
        if (part.type === "text") said += part.text;
        writer.emit({
          type: part.type === "text" ? "delta" : "reasoning",
          text: part.text,
          turn_id: `t${this.#id}`,
          message_id,
        });
      }
    };
    try {
      throwIfAborted(signal);
      const request = {
        ...prompt,
        sessionId: session.id,
        purpose: session.options.purpose ?? "turn",
        signal,
        fits: session.compactor?.fits,
        affords,
      } as const;
      const reply = await unlessAborted(host, signal, model.stream(request, onPart));
      const { message, cut } = reply;

      const usage = usageOf(prompt, reply);
      const cost = costOf(usage, model.facts.prices);
      this.tally.countRound(usage, cost);
      if (!mayCall && message.calls.length > 0)
        throw new CjhError(
          "limit",
          `The model wants more than ${plural(toolRounds, "round")} of tools. Raise toolRounds.`,
        );
      for (const call of message.calls.slice(batch.calls.length)) batch.add(call, cut && call === message.calls.at(-1));
      session.compactor?.afterAnswer(reply, sentAt);
      const text = wellFormed(message.text);

      if (reply.dropped?.includes("attached")) writer.append({ type: "shed" });

      writer.append({
        ...message,
        text,
        calls: batch.calls,
        usage,
        model: reply.model,
        cost,
      });
      writer.emit({
        type: "round",
        prompt_tokens: usage.prompt,
        cached: usage.cached,
        completion_tokens: usage.completion,
      });
      this.#reply = this.#cuts > 0 ? this.#reply + text : text;
      return { reply, batch };
    } catch (error) {
      batch.discard();
      // The user has read these words, and may have stopped the turn because of them.
      if (signal.aborted && said.trim()) {
        this.#reply = wellFormed(said);
        writer.append({ type: "assistant", text: this.#reply, calls: [] });
      } else writer.emit({ type: "discard", message_id });
      throw error;
    }
  }
}

function finishReasonOf(error: CjhError | undefined): FinishReason {
  if (!error) return "stop";
  if (error.code === "limit" || error.code === "stuck") return "limit";
  return error.code === "cancelled" ? "cancelled" : "error";
}
