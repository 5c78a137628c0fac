import { type Attachment, CjhError, type Part, type SessionEvent, type TurnResult } from "#cjh-core";
import { asCjhError, unlessAborted } from "#cjh-core/toolkit";
import type { Answer } from "../guard/guard.ts";
import { Agent } from "../harness/agent.ts";
import type { Launch } from "../harness/launch.ts";
import { Approvals } from "./approvals.ts";
import { Backlog } from "./backlog.ts";

const UNATTENDED: Answer = {
  allow: false,
  message: "Nobody is there to ask. Do without it if you can; else tell the user, who can allow it with --yes.",
};

export interface Watcher {
  /** Whether a person can answer questions. */
  attended: boolean;
  onEvent(event: SessionEvent): void;
  /** Opens another session and leaves this one open, where others may be watching it. */
  reopen?(launch: Launch): Promise<LiveSession>;
}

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
  }

  get id(): string {
    return this.agent.session.id;
  }

  get busy(): boolean {
    return this.agent.session.busy;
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

  async chat(message: string, files?: Attachment[]): Promise<TurnResult> {
    const turn = this.agent.session.run(message, files);
    this.#turn = Promise.allSettled([this.#turn, turn]);
    return turn;
  }

  /** Runs a command that the user typed, unasked. */
  async shell(command: string): Promise<void> {
    if (this.busy) throw new CjhError("busy", "A turn is running. Wait for it, or interrupt it.");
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

  /** Says something to a running turn, which hears it at its next round. */
  steer(message: string): void {
    this.agent.session.steering.push(message);
  }

  /** Tells all who watch what a command has done. */
  announce(text: string): void {
    this.agent.session.emit({ type: "notice", text, level: "info" });
  }

  cancel(): void {
    this.#preparing?.abort();
    this.agent.session.cancel();
  }

  /** Another session for the same watcher. This one is closed once that is open. */
  async replace(changes: Pick<Launch, "resume" | "fork" | "forkBefore">): Promise<LiveSession> {
    const launch = {
      ...this.launch,
      mock: this.agent.session.options.model.name === "mock",
      choice: this.agent.choice,
      plan: this.agent.planning,
      resume: undefined,
      fork: false,
      forkBefore: undefined,
      ...changes,
    };
    const { reopen } = this.#watcher;
    if (typeof changes.resume === "string" && !changes.fork) await this.vacate?.(changes.resume);
    const next = await (reopen ? reopen(launch) : LiveSession.open(launch, this.#watcher));
    if (this.agent.keepsPlanning && next.agent.planning) next.agent.setPlanning(true);
    if (!reopen) await this.close();
    return next;
  }

  async close(): Promise<void> {
    this.cancel();
    await this.#turn;
    await this.agent.close();
  }
}
