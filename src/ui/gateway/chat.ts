import type { Message } from "grammy/types";
import { asCjhError, attempt, messageOf } from "#cjh-core/toolkit";
import { Redactor } from "../../guard/redact.ts";
import { Client } from "../../live/hub/client.ts";
import type { Frame } from "../../live/hub/frames.ts";
import type { Hub } from "../../live/hub/hub.ts";
import type { ClientMessage } from "../../live/hub/messages.ts";
import type { Room } from "../../live/hub/room.ts";
import { allSchedules } from "../../store/schedules.ts";
import type { Bot } from "./bot.ts";
import { type Wish, wishIn } from "./incoming.ts";
import type { Binding } from "./ledger.ts";
import { Outbox } from "./outbox.ts";
import { CONFIRMATION, MENU, View } from "./view.ts";
import { Visit } from "./visit.ts";

/** The pictures of an album come as one message each. */
const ALBUM_MS = 1000;
const CONFIRM_WITHIN_MS = 5 * 60_000;
const WELCOME =
  "Send a task, a photo or a file. /stop interrupts, /new starts a new session, and /help lists the rest.";
const ANEW = "The last session was empty or is deleted. This is a new one.";
const NO_KEYS =
  "That looks like a key, so it was not used: Telegram keeps what is sent here. Enter keys in the terminal or the browser, and replace this one.";

type Said = Extract<Wish, { kind: "chat" }>;

/** What the chats of one bot share. */
export interface Gateway {
  hub: Hub;
  bot: Bot;
  stopping: AbortSignal;
  /** Stores the bindings. It does not throw. */
  save(): void;
}

/** One Telegram chat, as a client of the hub. */
export class Chat {
  readonly binding: Binding;
  readonly #gateway: Gateway;
  readonly #client: Client;
  readonly #outbox: Outbox;
  readonly #view: View;
  #redactor: Redactor;
  /** By session. */
  readonly #visits = new Map<string, Visit>();
  #last: Promise<unknown> = Promise.resolve();
  #unfinished = 0;
  #stop = new AbortController();
  #album: { id: string; parts: Said[] } | undefined;
  #expiry: Timer | undefined;

  constructor(gateway: Gateway, id: number, binding: Binding) {
    this.binding = binding;
    this.#gateway = gateway;
    this.#redactor = new Redactor(gateway.hub.launch.secrets ?? []);
    this.#outbox = new Outbox(gateway.bot, id);
    this.#view = new View(this.#outbox, (text) => this.#redactor.redact(text));
    this.#client = new Client(gateway.hub, (frame) => this.#hear(frame), { holds: () => this.#needsRoom() });
  }

  /** Its session has been opened, by whomever. */
  join(room: Room): void {
    this.#redactor = room.controller.redactor;
    this.#client.enter(room);
  }

  /** A schedule is about to run there. */
  visit(room: Room): void {
    if (!this.binding.scheduled?.includes(room.id)) return;
    this.#visits.set(room.id, new Visit(this.#gateway.hub, room, this.#outbox, () => this.#visits.delete(room.id)));
  }

  receive(message: Message, botName: string): void {
    const wish = wishIn(message, botName, this.#redactor.redact);
    if (!wish) return;
    this.#outbox.thread = message.is_topic_message ? message.message_thread_id : undefined;
    if (wish.kind === "chat") this.#chat(wish, message.media_group_id);
    else if (wish.kind === "command") this.#command(wish.name, wish.line);
    else if (wish.kind === "unreadable") this.#view.say("Only text, photos and files can be read.");
    else {
      this.#gateway.bot.api.deleteMessage(message.chat.id, message.message_id).catch(() => {});
      this.#view.say(NO_KEYS);
    }
  }

  /** Says whether the button still worked. */
  press(data: string): boolean {
    const { name, choice } = this.#view.cards.find(data) ?? {};
    if (!name || !choice) return this.#visits.values().some((visit) => visit.press(data));
    const { label, sends } = choice;
    if (name === MENU || name === CONFIRMATION) this.#view.cards.close(name, `→ ${label}`);
    if (sends?.type === "approval_response") void this.#client.handle(sends);
    else if (sends) this.#send(async () => sends);
    else this.#client.room?.refresh();
    return true;
  }

  /** Resolves once the chat shows all that it should. */
  close(): Promise<void> {
    this.#stop.abort();
    for (const visit of this.#visits.values()) visit.end();
    this.#client.evict(undefined);
    this.#client.close();
    this.#view.cards.close(MENU);
    return this.#outbox.untilShown();
  }

  #command(name: string, line: string): void {
    if (name === "start" || name === "help") this.#view.say(WELCOME);
    if (name === "stop" || name === "cancel") {
      if (!this.#client.room?.controller.state.isBusy && this.#unfinished + this.#visits.size === 0)
        this.#view.say("Nothing is running.");
      for (const visit of this.#visits.values()) visit.cancel();
      this.#stop.abort();
      this.#stop = new AbortController();
      this.#view.own.length = 0;
      if (this.#client.room) void this.#client.handle({ type: "cancel" });
    } else if (name !== "start")
      this.#send(async () => ({ type: "command", line, menu: true }), /^(new|clear|resume)$/.test(name));
  }

  #chat(said: Said, albumId: string | undefined): void {
    if (albumId && this.#album?.id === albumId) return void this.#album.parts.push(said);
    const parts = [said];
    if (albumId) this.#album = { id: albumId, parts };
    this.#send(async (signal) => {
      if (albumId) await Bun.sleep(ALBUM_MS);
      if (this.#album?.parts === parts) this.#album = undefined;
      const downloads = parts.flatMap(({ file }) => (file ? this.#gateway.bot.download(file, signal) : []));
      const message = parts.flatMap(({ text }) => text || []).join("\n");
      return { type: "chat", message, files: await Promise.all(downloads) };
    });
  }

  /** Messages keep their order, however long a file takes. One that `leaves` the session works without it. */
  #send(prepare: (signal: AbortSignal) => Promise<ClientMessage>, leaves = false): void {
    const signal = AbortSignal.any([this.#stop.signal, this.#gateway.stopping]);
    this.#unfinished++;
    const begun = this.#last.then(async () => {
      const prepared = await prepare(signal);
      signal.throwIfAborted();
      const room = this.#client.room ?? (await this.#open(leaves));
      signal.throwIfAborted();
      // A line such as "/tmp is full" only looks like a command.
      const isMessage = prepared.type === "command" && room.controller.classify(prepared.line).kind === "message";
      const message: ClientMessage = isMessage ? { type: "chat", message: prepared.line } : prepared;
      if (message.type === "chat") this.#view.own.push(message.message);
      if (message.type === "chat" && room.controller.state.isBusy)
        this.#view.say("That waits for the running turn. /stop ends it.");
      return { handled: this.#client.handle(message) };
    });
    this.#last = begun.catch(() => {});
    void begun
      .then(({ handled }) => handled)
      .catch((error) => this.#view.say(signal.aborted ? "Not sent, since it was stopped." : `✗ ${messageOf(error)}`))
      .finally(() => {
        this.#unfinished--;
        this.#client.room?.refresh();
      });
  }

  async #open(leaves: boolean): Promise<Room> {
    const open = (resume?: string): Promise<Room> => this.#gateway.hub.open({ resume });
    const { session_id, planning } = this.binding;
    const room = await open(session_id).catch((error) => {
      const isGone = asCjhError(error).code === "no_session";
      if (isGone && !leaves) this.#view.say(ANEW);
      if (session_id && (leaves || isGone)) return open();
      throw new Error(messageOf(error).replace(/add --fork.*/, "send /new."));
    });
    if (planning) room.controller.setPlanMode(true);
    this.binding.planning = undefined;
    this.join(room);
    return room;
  }

  /** A session in which nothing was said or set is not stored, so it could not be opened again. */
  #needsRoom(): boolean {
    const isEmpty = this.#client.room?.controller.state.hasMessages === false;
    return isEmpty || this.#unfinished > 0 || this.#view.cards.names.includes(CONFIRMATION);
  }

  #hear(frame: Frame): void {
    const { room } = this.#client;
    if (room) this.#follow(room);
    this.#view.draw(frame);
    if (frame.type !== "ack" || !frame.confirm) return;
    clearTimeout(this.#expiry);
    this.#expiry = setTimeout(() => {
      this.#view.cards.close(CONFIRMATION, "No longer waiting.");
      this.#client.room?.refresh();
    }, CONFIRM_WITHIN_MS).unref();
  }

  #follow({ id, controller }: Room): void {
    const { session_id, scheduled = [] } = this.binding;
    this.#redactor = controller.redactor;
    if (session_id === id) return;
    this.#visits.get(id)?.end();
    const left = session_id ? [...scheduled, session_id] : scheduled;
    const set = attempt(() => allSchedules(this.#gateway.hub.configFolder).schedules);
    const isDue = (each: string): boolean => set?.some((schedule) => schedule.session_id === each) ?? true;
    Object.assign(this.binding, { session_id: id, scheduled: left.filter((each) => each !== id && isDue(each)) });
    this.#gateway.save();
  }
}
