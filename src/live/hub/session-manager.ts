import { CjhError } from "#cjh-core";
import { attempt } from "#cjh-core/toolkit";
import { configFolder } from "../../config/folder.ts";
import type { Launch } from "../../harness/launch.ts";
import { deleteSession } from "../../store/sessions/manage.ts";
import { SessionController } from "../session-controller.ts";
import { SharedSession } from "./shared-session.ts";

/** A page that reloads finds its shell as it was. After this, another process may have the session. */
const IDLE_SECONDS = 30;
/** For whoever opened a session to join it. */
const JOIN_GRACE_MS = 30_000;
const MAX_SESSIONS = 1000;
/** With more open sessions than this, none starts a shell before it needs one. */
const MAX_WARM = 4;

/** A way for messages to come in, and for replies and approvals to go out. Each user of one is a `Client`. */
export interface Channel {
  /** For the person who starts it: who can reach the agent this way. */
  audience: string[];
  close(): Promise<void>;
}

/** The running sessions of one process, which any channel may join. */
export class SessionManager {
  readonly launch: Launch;
  readonly configFolder: string;
  /** Each hears of every room that opens, before anything happens in it. */
  readonly onOpen = new Set<(shared: SharedSession) => void>();
  /** Each hears of a schedule's turn, just before it starts. */
  readonly onSchedule = new Set<(shared: SharedSession) => void>();
  readonly #idleMs: number;
  /** What `/model` chose in sessions that have closed. It holds over this run's flags. */
  readonly #choices = new Map<string, Launch["choice"]>();
  readonly #sessions = new Map<string, SharedSession>();
  /** Sessions that are being opened or closed. */
  readonly #pendingChanges = new Map<string, Promise<unknown>>();
  readonly #timers = new Map<SharedSession, Timer>();
  /** Its session is the terminal's, which opens and closes it. */
  #terminalSession: SharedSession | undefined;

  /** `secrets` are kept from every model and log. */
  constructor(launch: Launch, secrets: readonly string[], idleSeconds = IDLE_SECONDS) {
    this.#idleMs = idleSeconds * 1000;
    this.launch = {
      ...launch,
      secrets,
      grantsOnlyHere: true,
      keepsModel: true,
      worksHereIfMoved: false,
      choiceForNewSession: undefined,
      resume: undefined,
      fork: false,
      forkBefore: undefined,
    };
    this.configFolder = configFolder(launch.env);
  }

  get sessions(): SharedSession[] {
    return [...this.#sessions.values()];
  }

  find(id: string): SharedSession | undefined {
    return this.#sessions.get(id);
  }

  /** The room of the session to resume, which may be open already, or else of a new one. */
  async open(changes: Partial<Launch> = {}): Promise<SharedSession> {
    const id = typeof changes.resume === "string" && !changes.fork ? changes.resume : undefined;
    while (id && this.#pendingChanges.has(id)) await this.#pendingChanges.get(id);
    const known = id && this.#sessions.get(id);
    if (known) return known;
    if (this.#sessions.size >= MAX_SESSIONS)
      throw new CjhError("busy", `${MAX_SESSIONS} sessions are open. Try again when some have ended.`);
    const choice = (typeof changes.resume === "string" && this.#choices.get(changes.resume)) || this.launch.choice;
    const mock = this.launch.mock && changes.mock !== false;
    const launch = { ...this.launch, choice, ...changes, mock, isLazy: () => this.#sessions.size > MAX_WARM };
    const opening = SessionController.open(launch, { loadsModelMetadata: true }).then((controller) => {
      const shared = this.#register(controller);
      // A page that reconnects must find the model that its new session took over from the last one.
      if (!launch.resume && launch.choice !== this.launch.choice) attempt(() => controller.save());
      return shared;
    });
    return id ? this.#trackChange(id, opening) : opening;
  }

  /** Opens the session that a command given in `shared` goes to. If that is the room's own, all its members follow. */
  async openFrom(shared: SharedSession, changes: Partial<Launch>): Promise<SharedSession> {
    if (changes.resume !== shared.id || changes.fork) return this.open(changes);
    if (shared === this.#terminalSession)
      throw new CjhError("busy", "This session is open in the terminal. Give the command there.");
    this.#sessions.delete(shared.id);
    await this.#trackChange(shared.id, shared.controller.close());
    const next = await this.open(changes).catch((error) => {
      shared.dispose();
      throw error;
    });
    shared.dispose(next);
    return next;
  }

  /** Serves a session that a front end of this process has open. Those who watched its last one follow. */
  host(controller: SessionController): SharedSession {
    const former = this.#terminalSession;
    if (former?.controller === controller) return former;
    if (former) this.#sessions.delete(former.id);
    controller.redactor.add(this.launch.secrets ?? []);
    controller.releaseSession = (id) => this.#release(id);
    this.#terminalSession = this.#register(controller);
    former?.dispose(this.#terminalSession);
    return this.#terminalSession;
  }

  /** Stops its turn, and frees the session. */
  async closeSession(shared: SharedSession): Promise<void> {
    if (shared === this.#terminalSession) throw new CjhError("busy", "That session is open in the terminal.");
    if (this.#sessions.get(shared.id) !== shared) return;
    this.#sessions.delete(shared.id);
    const { current: choice, forNewSession } = shared.controller.choices;
    if (choice === this.launch.choice) this.#choices.delete(shared.id);
    else if (choice === forNewSession) this.#choices.set(shared.id, choice);
    // Closing comes first, so that queued messages are returned while the clients are still in the session.
    const closing = this.#trackChange(shared.id, shared.controller.close());
    shared.dispose();
    clearTimeout(this.#timers.get(shared));
    this.#timers.delete(shared);
    await closing;
  }

  /** Deletes a stored session and those of its sub-agents. The clients of any that is open are told. */
  async delete(id: string): Promise<void> {
    await deleteSession(this.configFolder, id, (each) => {
      const shared = this.find(each);
      if (shared && shared !== this.#terminalSession) shared.controller.warn("This session has been deleted.");
      return shared && this.closeSession(shared);
    });
  }

  async close(): Promise<void> {
    this.#terminalSession?.dispose();
    await Promise.allSettled([
      ...this.sessions.map((shared) => this.closeSession(shared)),
      ...this.#pendingChanges.values(),
    ]);
  }

  async #release(id: string): Promise<void> {
    while (this.#pendingChanges.has(id)) await this.#pendingChanges.get(id);
    const shared = this.#sessions.get(id);
    if (shared && !shared.isIdle)
      throw new CjhError("busy", `Session ${id} is in use in a browser. Let its work end, and leave it there first.`);
    if (shared) await this.closeSession(shared);
  }

  #register(controller: SessionController): SharedSession {
    const { settings } = controller.config;
    let { theme } = settings;
    let wasDemo = controller.state.isDemo;
    const shared: SharedSession = new SharedSession(controller, () => {
      this.#scheduleIdleClose(shared);
      // The user has set up a model in this session, so sessions that open later must not go back to the demo.
      if (wasDemo && !controller.state.isDemo) {
        wasDemo = false;
        this.launch.mock = false;
      }
      if (theme === settings.theme) return;
      theme = settings.theme;
      this.#spreadTheme(theme);
    });
    this.#sessions.set(shared.id, shared);
    this.#scheduleIdleClose(shared, JOIN_GRACE_MS);
    for (const listener of this.onOpen) listener(shared);
    return shared;
  }

  /** Each session has read the settings for itself. */
  #spreadTheme(theme: string | undefined): void {
    for (const { controller } of this.sessions)
      if (controller.config.settings.theme !== theme) controller.adoptTheme(theme);
  }

  /** One in which nothing was said is not worth keeping. */
  #scheduleIdleClose(shared: SharedSession, ms = shared.controller.state.hasMessages ? this.#idleMs : 0): void {
    clearTimeout(this.#timers.get(shared));
    this.#timers.delete(shared);
    if (shared === this.#terminalSession || !shared.isIdle || this.#sessions.get(shared.id) !== shared) return;
    const end = (): void => void (shared.isIdle && this.closeSession(shared).catch(() => {}));
    this.#timers.set(shared, setTimeout(end, ms).unref());
  }

  #trackChange<T>(id: string, work: Promise<T>): Promise<T> {
    const done = (): void => void this.#pendingChanges.delete(id);
    this.#pendingChanges.set(id, work.then(done, done));
    return work;
  }
}
