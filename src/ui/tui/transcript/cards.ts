import type { AgentEvent } from "../../../core/events.ts";
import type { Entry } from "../../../core/log.ts";
import { USERS_CALL } from "../../../core/session.ts";
import { summaryLine } from "../../../live/summary-line.ts";
import { markdownLexer } from "../text/markdown.ts";
import { CallCard } from "./call.ts";
import type { Card } from "./card.ts";
import { NoteCard, ReplyCard, type StreamCard, ThinkingCard, UserCard } from "./messages.ts";

/** The cards that a session's log and events make. */
export class Cards {
  all: Card[] = [];
  /** New cards start open. */
  areOpen = false;
  readonly #onChange: () => void;
  /** Calls with no result yet, by id. */
  readonly #running = new Map<string, CallCard>();
  #stream?: StreamCard;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  add<T extends Card>(card: T, messageId?: string): T {
    card.messageId = messageId;
    card.isOpen = this.areOpen;
    this.all.push(card);
    return card;
  }

  load(entries: readonly Entry[]): void {
    this.#endTurn();
    this.all = [];
    for (const entry of entries) {
      if (entry.type === "user" && entry.note === undefined) {
        const fileNames = entry.files?.map((file) => file.name);
        this.add(new UserCard(entry.text, fileNames));
      } else if (entry.type === "assistant") {
        if (entry.reasoning?.trim()) this.add(new ThinkingCard(entry.reasoning));
        if (entry.text.trim()) this.add(new ReplyCard(this.#onChange, entry.text));
        for (const { id, name, args } of entry.calls) this.#running.set(id, this.add(new CallCard(name, args)));
      } else if (entry.type === "result") this.#take(entry.callId)?.answer(entry);
      else if (entry.type === "user" && entry.note === "ran") this.add(new NoteCard(entry.text, "muted"));
      else if (entry.type === "summary") this.add(new NoteCard("── Earlier work was summarised ──", "muted"));
    }
    this.#endTurn();
  }

  hear(event: AgentEvent): void {
    switch (event.type) {
      case "user_message":
        this.#endStream();
        this.add(new UserCard(event.text));
        markdownLexer(this.#onChange);
        break;
      case "delta":
      case "reasoning":
        this.#streamFor(event.type === "delta", event.message_id).add(event.text);
        break;
      case "discard":
        this.#endStream();
        this.all = this.all.filter((card) => card.messageId !== event.message_id);
        break;
      case "tool_start": {
        const isUsers = event.message_id === USERS_CALL;
        const card = this.add(new CallCard(isUsers ? "!" : event.name, event.args), event.message_id);
        card.isOpen ||= isUsers;
        this.#endStream();
        this.#running.set(event.call_id, card);
        break;
      }
      case "tool_output":
        this.#running.get(event.call_id)?.addOutput(event.text);
        break;
      case "tool_result":
        this.#take(event.call_id)?.answer({ text: event.content, isError: event.is_error, diff: event.diff });
        break;
      case "notice":
        this.add(new NoteCard(event.text, "warning"));
        break;
      case "error":
        this.add(new NoteCard(`Error: ${event.message}`, "bad"));
        break;
      case "done":
        this.#endTurn();
        this.add(new NoteCard(summaryLine(event.finish_reason, event.summary), "muted"));
        break;
    }
  }

  /** A message has one card for its text and one for its thinking, whatever comes in between. */
  #streamFor(isReply: boolean, messageId: string): StreamCard {
    const isWanted = (card: Card): card is StreamCard =>
      card.messageId === messageId && card instanceof (isReply ? ReplyCard : ThinkingCard);
    if (this.#stream && isWanted(this.#stream)) return this.#stream;
    this.#endStream();
    this.#stream =
      this.all.findLast(isWanted) ?? this.add(isReply ? new ReplyCard(this.#onChange) : new ThinkingCard(), messageId);
    return this.#stream;
  }

  #take(callId: string): CallCard | undefined {
    const card = this.#running.get(callId);
    this.#running.delete(callId);
    return card;
  }

  #endStream(): void {
    this.#stream?.end();
    this.#stream = undefined;
  }

  #endTurn(): void {
    this.#endStream();
    for (const card of this.#running.values()) card.end();
    this.#running.clear();
    // A message that failed was never stored, so a later one may get its id.
    for (const card of this.all) card.messageId = undefined;
  }
}
