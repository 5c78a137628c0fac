import { CjhError } from "#cjh-core";
import { attempt } from "#cjh-core/toolkit";
import { configFolder } from "../../config/folder.ts";
import type { Launch } from "../../harness/launch.ts";
import { deleteSession } from "../../store/sessions/manage.ts";
import { SessionController } from "../session-controller.ts";
import { Room } from "./room.ts";

/** A page that reloads finds its shell as it was. After this, another process may have the session. */
const IDLE_SECONDS = 30;
/** For whoever opened a session to join it. */
const FIRST_MS = 30_000;
const MAX_ROOMS = 1000;
/** With more open sessions than this, none starts a shell before it needs one. */
const MAX_WARM = 4;

/** A way for messages to come in, and for replies and approvals to go out. Each user of one is a `Client`. */
export interface Channel {
  /** For the person who starts it: who can reach the agent this way. */
  audience: string[];
  close(): Promise<void>;
}

/** The running sessions of one process, which any channel may join. */
export class Hub {
  readonly launch: Launch;
  readonly configFolder: string;
  /** Each hears of every room that opens, before anything happens in it. */
  readonly onOpen = new Set<(room: Room) => void>();
  /** Each hears of a schedule's turn, just before it starts. */
  readonly onSchedule = new Set<(room: Room) => void>();
  readonly #idleMs: number;
  /** What `/model` chose in sessions that have closed. It holds over this run's flags. */
  readonly #choices = new Map<string, Launch["choice"]>();
  readonly #rooms = new Map<string, Room>();
  /** Sessions that are being opened or closed. */
  readonly #changing = new Map<string, Promise<unknown>>();
  readonly #timers = new Map<Room, Timer>();
  /** Its session is the terminal's, which opens and closes it. */
  #guest: Room | undefined;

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

  get rooms(): Room[] {
    return [...this.#rooms.values()];
  }

  find(id: string): Room | undefined {
    return this.#rooms.get(id);
  }

  /** The room of the session to resume, which may be open already, or else of a new one. */
  async open(changes: Partial<Launch> = {}): Promise<Room> {
    const id = typeof changes.resume === "string" && !changes.fork ? changes.resume : undefined;
    while (id && this.#changing.has(id)) await this.#changing.get(id);
    const known = id && this.#rooms.get(id);
    if (known) return known;
    if (this.#rooms.size >= MAX_ROOMS)
      throw new CjhError("busy", `${MAX_ROOMS} sessions are open. Try again when some have ended.`);
    const choice = (typeof changes.resume === "string" && this.#choices.get(changes.resume)) || this.launch.choice;
    const mock = this.launch.mock && changes.mock !== false;
    const launch = { ...this.launch, choice, ...changes, mock, isLazy: () => this.#rooms.size > MAX_WARM };
    const opening = SessionController.open(launch, { loadsModelMetadata: true }).then((controller) => {
      const room = this.#admit(controller);
      // A page that reconnects must find the model that its new session took over from the last one.
      if (!launch.resume && launch.choice !== this.launch.choice) attempt(() => controller.save());
      return room;
    });
    return id ? this.#change(id, opening) : opening;
  }

  /** Opens the session that a command given in `room` goes to. If that is the room's own, all its members follow. */
  async openFrom(room: Room, changes: Partial<Launch>): Promise<Room> {
    if (changes.resume !== room.id || changes.fork) return this.open(changes);
    if (room === this.#guest)
      throw new CjhError("busy", "This session is open in the terminal. Give the command there.");
    this.#rooms.delete(room.id);
    await this.#change(room.id, room.controller.close());
    const next = await this.open(changes).catch((error) => {
      room.dissolve();
      throw error;
    });
    room.dissolve(next);
    return next;
  }

  /** Serves a session that a front end of this process has open. Those who watched its last one follow. */
  host(controller: SessionController): Room {
    const former = this.#guest;
    if (former?.controller === controller) return former;
    if (former) this.#rooms.delete(former.id);
    controller.redactor.add(this.launch.secrets ?? []);
    controller.releaseSession = (id) => this.#vacate(id);
    this.#guest = this.#admit(controller);
    former?.dissolve(this.#guest);
    return this.#guest;
  }

  /** Stops its turn, and frees the session. */
  async shut(room: Room): Promise<void> {
    if (room === this.#guest) throw new CjhError("busy", "That session is open in the terminal.");
    if (this.#rooms.get(room.id) !== room) return;
    this.#rooms.delete(room.id);
    const { current: choice, forNewSession } = room.controller.choices;
    if (choice === this.launch.choice) this.#choices.delete(room.id);
    else if (choice === forNewSession) this.#choices.set(room.id, choice);
    // Closing comes first, so that queued messages are returned while the clients are still in the session.
    const closing = this.#change(room.id, room.controller.close());
    room.dissolve();
    clearTimeout(this.#timers.get(room));
    this.#timers.delete(room);
    await closing;
  }

  /** Deletes a stored session and those of its sub-agents. The clients of any that is open are told. */
  async delete(id: string): Promise<void> {
    await deleteSession(this.configFolder, id, (each) => {
      const room = this.find(each);
      if (room && room !== this.#guest) room.controller.warn("This session has been deleted.");
      return room && this.shut(room);
    });
  }

  async close(): Promise<void> {
    this.#guest?.dissolve();
    await Promise.allSettled([...this.rooms.map((room) => this.shut(room)), ...this.#changing.values()]);
  }

  async #vacate(id: string): Promise<void> {
    while (this.#changing.has(id)) await this.#changing.get(id);
    const room = this.#rooms.get(id);
    if (room && !room.isIdle)
      throw new CjhError("busy", `Session ${id} is in use in a browser. Let its work end, and leave it there first.`);
    if (room) await this.shut(room);
  }

  #admit(controller: SessionController): Room {
    const { settings } = controller.config;
    let { theme } = settings;
    let wasDemo = controller.state.isDemo;
    const room: Room = new Room(controller, () => {
      this.#watch(room);
      // The user has set up a model in this session, so sessions that open later must not go back to the demo.
      if (wasDemo && !controller.state.isDemo) {
        wasDemo = false;
        this.launch.mock = false;
      }
      if (theme === settings.theme) return;
      theme = settings.theme;
      this.#spreadTheme(theme);
    });
    this.#rooms.set(room.id, room);
    this.#watch(room, FIRST_MS);
    for (const listener of this.onOpen) listener(room);
    return room;
  }

  /** Each session has read the settings for itself. */
  #spreadTheme(theme: string | undefined): void {
    for (const { controller } of this.rooms)
      if (controller.config.settings.theme !== theme) controller.adoptTheme(theme);
  }

  /** One in which nothing was said is not worth keeping. */
  #watch(room: Room, ms = room.controller.state.hasMessages ? this.#idleMs : 0): void {
    clearTimeout(this.#timers.get(room));
    this.#timers.delete(room);
    if (room === this.#guest || !room.isIdle || this.#rooms.get(room.id) !== room) return;
    const end = (): void => void (room.isIdle && this.shut(room).catch(() => {}));
    this.#timers.set(room, setTimeout(end, ms).unref());
  }

  #change<T>(id: string, work: Promise<T>): Promise<T> {
    const done = (): void => void this.#changing.delete(id);
    this.#changing.set(id, work.then(done, done));
    return work;
  }
}
