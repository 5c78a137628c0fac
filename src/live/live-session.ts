import { type Attachment, CjhError, type Part, type SessionEvent, type TurnResult } from "#cjh-core";
import { asCjhError, unlessAborted } from "#cjh-core/toolkit";
import type { Answer } from "../guard/guard.ts";
import { Agent } from "../harness/agent.ts";
import type { Launch } from "../harness/launch.ts";
import { isFolder } from "../store/sessions/format.ts";
import { Approvals } from "./approvals.ts";
import { Backlog } from "./backlog.ts";
import { type Origin, type Sender, UnsentMessages } from "./unsent.ts";

const UNATTENDED: Answer = {
  allow: false,
  message: "Nobody is there to ask. Do without it if you can; else tell the user, who can allow it with --yes.",
};

export interface Watcher {
  /** Whether a person can answer questions. */
  attended: boolean;
  onEvent(event: SessionEvent): void;
}

/** Which session to go to. With no `resume` it is a new one. */
type Destination = Pick<Launch, "resume" | "fork" | "forkBefore">;

/** Opens the next session without closing the current one, which other clients may still be watching. */
export type Opener = (changes: Partial<Launch>) => Promise<LiveSession>;

/** A running session as front ends see it: commands go in, and events come out. */
export class LiveSession {
  readonly agent: Agent;
  readonly launch: Launch;
  readonly approvals: Approvals;
  /** Empty where nobody attends. */
  readonly backlog: Backlog;
  /** Frees a session that this process may have open for others, before this one is replaced by it. */
  vacate: ((id: string) => Promise<void>) | undefined;
  readonly #watcher: Watcher;
  readonly #unsent: UnsentMessages;
  #turn: Promise<unknown> = Promise.resolve();
  /** The only call that is running is one that the user typed. */
  #isUsersCall = false;
  #preparing: AbortController | undefined;

  static async open(launch: Launch, watcher: Watcher): Promise<LiveSession> {
    let live: LiveSession | undefined;
    const warned = new Set<string>();
    const tell = (text: string): void => live?.agent.session.emit({ type: "notice", text });
    const agent = await Agent.open(launch, {
      async approve(question, signal) {
        if (!watcher.attended || !live) return UNATTENDED;
        return live.#isUsersCall ? { allow: true } : live.approvals.ask(question, signal);
      },
      warn(text) {
        if (!warned.has(text)) tell(text);
        warned.add(text);
      },
    });
    live = new LiveSession(agent, launch, watcher);
    for (const text of warned) tell(text);
    return live;
  }

  private constructor(agent: Agent, launch: Launch, watcher: Watcher) {
    this.agent = agent;
    this.launch = launch;
    this.approvals = new Approvals((event) => agent.session.emit(event));
    this.backlog = new Backlog(() => agent.session.nextId);
    this.#watcher = watcher;
    if (watcher.attended) agent.session.subscribe((event) => this.backlog.add(event));
    agent.session.subscribe(watcher.onEvent);
    this.#unsent = new UnsentMessages(agent);
    agent.session.subscribe((event) => this.#unsent.handleEvent(event));
  }

  get id(): string {
    return this.agent.session.id;
  }

  get busy(): boolean {
    return this.agent.session.busy;
  }

  /** What to ask the user while the session's folder is gone. Nothing can run until `/folder` answers it. */
  get folderQuestion(): string | undefined {
    const { place, session } = this.agent;
    if (session.options.tools.length === 0 || isFolder(place.cwd)) return undefined;
    return `The folder ${place.cwd} is gone. Where should this session work? Answer with /folder PATH.`;
  }

  assertHasFolder(): void {
    const question = this.folderQuestion;
    if (question) throw new CjhError("usage", question);
  }

  /** Its model is being downloaded or loaded. A message may be sent meanwhile. */
  get isPreparing(): boolean {
    return this.#preparing !== undefined;
  }

  /** Gets the model ready ahead of the first message. What goes wrong is an event, and the next message tries again. */
  async prepare(): Promise<void> {
    const { session } = this.agent;
    const { model } = session.options;
    if (!model.prepare) return;
    this.#preparing?.abort();
    const own = new AbortController();
    this.#preparing = own;
    const tell = (part: Part): void => {
      if (!own.signal.aborted && (part.type === "status" || part.type === "notice")) session.emit(part);
    };
    try {
      await unlessAborted(session.options.host, own.signal, model.prepare(own.signal, tell));
    } catch (error) {
      const { message, code, retryable } = asCjhError(error);
      if (own.signal.aborted)
        session.emit({ type: "notice", text: `${model.name} is not loaded. A message loads it.` });
      else session.emit({ type: "error", message, code, retryable });
    }
    if (this.#preparing === own) this.#preparing = undefined;
  }

  /** With `origin`, the message goes back to its sender if the turn fails before it is logged. */
  async chat(message: string, files?: Attachment[], origin?: Origin): Promise<TurnResult> {
    this.assertHasFolder();
    const turn = this.agent.session.run(message, files);
    if (origin) this.#unsent.add(message, origin);
    this.#turn = Promise.allSettled([this.#turn, turn]);
    return turn;
  }

  /** Runs a command that the user typed, unasked. */
  async shell(command: string): Promise<void> {
    if (this.busy) throw new CjhError("busy", "A turn is running. Wait for it, or interrupt it.");
    this.assertHasFolder();
    this.#isUsersCall = true;
    const run = this.agent.runForUser(command).finally(() => {
      this.#isUsersCall = false;
    });
    this.#turn = Promise.allSettled([this.#turn, run]);
    await run;
  }

  /** Resolves when no turn runs, counting those that begin meanwhile. */
  async untilIdle(): Promise<void> {
    for (let awaited: unknown; awaited !== this.#turn; await awaited) awaited = this.#turn;
  }

  /** Says something to a running turn, which hears it at its next round. If the turn ends first, `sender` gets it back. */
  steer(message: string, sender: Sender): void {
    this.agent.session.steering.push(message);
    this.#unsent.add(message, { typed: message, files: [], sender });
  }

  /** Takes back the messages that wait for the next round, whoever sent them. */
  takeSteering(): string[] {
    const messages = this.agent.session.steering.splice(0);
    for (const message of messages) this.#unsent.remove(message);
    return messages;
  }

  /** Gives someone who has just opened the session the messages that a failed turn could return to nobody. */
  restoreUnsent(sender: Sender): void {
    this.#unsent.restoreStored(sender);
  }

  /** Tells all who watch what a command has done. */
  announce(text: string): void {
    this.agent.session.emit({ type: "notice", text, level: "info" });
  }

  cancel(): void {
    this.#preparing?.abort();
    this.agent.session.cancel();
  }

  /**
   * Goes to another session, or opens this one again. A fork goes on with the model in use, a new session with the one
   * that the user chose last, and any other stored session with its own. Without `open`, this session is closed.
   */
  async replace({ resume, fork, forkBefore }: Destination, open?: Opener): Promise<LiveSession> {
    const { agent } = this;
    const changes: Partial<Launch> = {
      resume,
      fork,
      forkBefore,
      mock: agent.session.options.model.name === "mock",
      plan: agent.planning,
      keepsModel: resume !== undefined && !fork,
      choiceForNewSession: agent.choiceForNewSession,
      worksHereIfMoved: false,
    };
    if (!resume) changes.choice = agent.choiceForNewSession;
    else if (fork || resume === this.id) changes.choice = agent.choice;
    const next = await (open ? open(changes) : this.#closeAndOpen({ ...this.launch, choice: {}, ...changes }));
    if (agent.keepsPlanning && next.agent.planning) next.agent.setPlanning(true);
    return next;
  }

  /** If another session cannot be opened, this one stays open. */
  async #closeAndOpen(launch: Launch): Promise<LiveSession> {
    const id = typeof launch.resume === "string" && !launch.fork ? launch.resume : undefined;
    if (id === this.id) await this.close();
    else if (id) await this.vacate?.(id);
    const next = await LiveSession.open(launch, this.#watcher);
    if (id !== this.id) await this.close();
    return next;
  }

  async close(): Promise<void> {
    this.cancel();
    await this.#turn;
    await this.agent.close();
  }
}
