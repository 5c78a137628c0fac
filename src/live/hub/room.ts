import { type AgentEvent, CjhError, type SessionEvent } from "#cjh-core";
import { Transcript } from "#cjh-core/toolkit";
import { THEME_NAMES, themeNamed } from "../../config/themes.ts";
import type { Attached, Sent, SentFile } from "../attached-files.ts";
import { historyOf } from "../history.ts";
import type { LiveSession } from "../live-session.ts";
import { branchOf } from "../status.ts";
import type { Sender } from "../unsent.ts";
import type { Frame, Payload, SessionState } from "./frames.ts";

const MAX_QUEUED = 50;
const JOBS_EVERY_MS = 1000;
/** The events after which the state may differ. */
const TELLING = /^(user_message|round|tool_result|done|error|notice)$/;

/** For a message that nobody typed, such as a schedule's. */
const NO_DRAFT: Sender = { restoreDraft: () => true };

export interface Member extends Partial<Sender> {
  /** Must not wait, or throw. */
  send(frame: Frame): void;
  /** The room is gone, and `next` stands in for it. */
  evict(next: Room | undefined): void;
  /** Whether it keeps the room open now. One that does not still hears all, until the room closes. */
  holds(): boolean;
}

/** One live session and all who watch it. It goes on when they leave. */
export class Room {
  readonly live: LiveSession;
  readonly members = new Set<Member>();
  readonly #queue: (Sent & { attached?: Attached; sender: Sender })[] = [];
  readonly #senders = new WeakMap<Member, Sender>();
  readonly #onChange: () => void;
  readonly #stopListening: () => void;
  #seq: number;
  #told = "";
  #clock: Timer | undefined;

  /** `onChange` hears when it may have become idle, or stopped being so. */
  constructor(live: LiveSession, onChange: () => void) {
    this.live = live;
    this.#onChange = onChange;
    this.#seq = live.agent.session.seq;
    this.#stopListening = live.agent.session.subscribe((event) => this.#hear(event));
  }

  get id(): string {
    return this.live.id;
  }

  get seq(): number {
    return this.#seq;
  }

  get isIdle(): boolean {
    const { live } = this;
    const isHeld = this.members.values().some((member) => member.holds());
    return !isHeld && !live.busy && !live.isPreparing && this.#queue.length === 0 && !this.#hasJobs;
  }

  get state(): SessionState {
    const { agent, busy, isPreparing } = this.live;
    const { context, compactor, options, steering } = agent.session;
    return {
      model: options.model.name,
      is_local: options.model.prepare !== undefined,
      cwd: agent.place.cwd,
      folder_missing: this.live.folderQuestion !== undefined,
      branch: branchOf(agent),
      busy,
      loading: isPreparing,
      steering: [...steering],
      queued: this.#queue.map(({ typed }) => typed),
      queued_files: this.#queue.map(({ files }) => files.map(({ name }) => name)),
      plan: agent.planning,
      chat: options.tools.length === 0,
      yes: agent.asksNothing,
      theme: themeNamed(agent.config.settings.theme) ?? THEME_NAMES[0],
      context_tokens: context.messages.length > 0 ? context.tokens : 0,
      context_window: compactor.window,
      tasks: context.tasks,
      jobs: agent.jobs.map(({ id, command, code }) => ({ id, command, code })),
    };
  }

  join(member: Member): void {
    this.members.add(member);
    this.#onChange();
  }

  leave(member: Member): void {
    this.members.delete(member);
    this.#onChange();
  }

  /** Sends all that a member has missed, at once, so that no event falls between that and the next. */
  catchUp(member: Member): void {
    const { live } = this;
    const { past, present } = live.backlog.parts(live.busy || live.isPreparing);
    const transcript = new Transcript();
    transcript.load(historyOf(live, live.backlog.since));
    for (const event of past) transcript.hear(event);
    const { items: messages, rounds } = transcript;
    const payloads: Payload[] = [
      { type: "history_messages", messages, rounds },
      ...present,
      { type: "state", ...this.state },
    ];
    // Joined deltas are fewer than those that were sent, so the numbers count back from the newest.
    this.#seq = Math.max(this.#seq, payloads.length - 1);
    for (const [at, payload] of payloads.entries())
      member.send({ ...payload, session_id: this.id, seq: this.#seq - payloads.length + 1 + at });
  }

  /** Starts a turn now, or after those that came first. `attached` is what `files` come to. */
  chat(typed: string, from?: Member, files: SentFile[] = [], attached?: Attached): void {
    this.live.assertHasFolder();
    if (this.#queue.length >= MAX_QUEUED)
      throw new CjhError("busy", `${MAX_QUEUED} messages wait in this session already. Wait, or cancel.`);
    this.#queue.push({ typed, files, attached, sender: this.#senderFor(from) });
    this.refresh();
  }

  steer(message: string, from: Member): void {
    const { live } = this;
    if (live.agent.session.isInTurn && live.agent.session.steering.length < MAX_QUEUED)
      live.steer(message, this.#senderFor(from));
    else this.chat(message, from);
    this.refresh();
  }

  /** Returns the messages that were waiting. */
  cancel(): Sent[] {
    const unsent = [...this.live.takeSteering().map((typed) => ({ typed, files: [] })), ...this.#queue.splice(0)];
    this.live.cancel();
    this.refresh();
    return unsent;
  }

  /** For work that sends no event when it starts or ends. */
  async during<T>(work: Promise<T>): Promise<T> {
    this.refresh();
    return work.finally(() => this.refresh());
  }

  /** Starts the next turn if it may, and tells the members of any change. */
  refresh(): void {
    // While the folder is gone, the queue waits for a new one or for a cancel.
    const next = this.live.busy || this.live.folderQuestion ? undefined : this.#queue.shift();
    if (next) void this.live.chat((next.typed + (next.attached?.text ?? "")).trimStart(), next.attached?.files, next);
    const { state } = this;
    const told = JSON.stringify(state);
    if (told !== this.#told) this.#broadcast({ type: "state", ...state });
    this.#told = told;
    clearTimeout(this.#clock);
    if (this.#hasJobs || (this.live.busy && !this.live.agent.session.isInTurn))
      this.#clock = setTimeout(() => this.refresh(), JOBS_EVERY_MS).unref();
    this.#onChange();
  }

  /** The session itself stays open. */
  dissolve(next?: Room): void {
    this.#stopListening();
    clearTimeout(this.#clock);
    for (const each of this.#queue.splice(0).reverse()) each.sender.restoreDraft([each]);
    for (const member of [...this.members]) member.evict(next);
  }

  /** A page that has reloaded is a new member, so any member may take the messages of one that has left. */
  #senderFor(member: Member | undefined): Sender {
    if (!member) return NO_DRAFT;
    const sender = this.#senders.get(member) ?? {
      restoreDraft: (messages) => [member, ...this.members].some((each) => each.restoreDraft?.(messages)),
    };
    this.#senders.set(member, sender);
    return sender;
  }

  get #hasJobs(): boolean {
    return this.live.agent.jobs.some(({ code }) => code === undefined);
  }

  #hear(event: SessionEvent): void {
    this.#broadcast(event satisfies AgentEvent);
    if (event.type === "round") this.live.agent.session.options.model.study?.();
    // Other listeners have yet to hear this event, and must before a queued turn's first.
    if (TELLING.test(event.type)) queueMicrotask(() => this.refresh());
  }

  #broadcast(payload: Payload): void {
    const frame = { ...payload, session_id: this.id, seq: ++this.#seq };
    for (const member of this.members) member.send(frame);
  }
}
