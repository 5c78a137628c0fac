import { asCjhError, messageOf } from "#cjh-core/toolkit";
import { allSchedules, claimRun, removeSchedule, type Schedule } from "../store/schedules.ts";
import { isFolder } from "../store/sessions/format.ts";
import { openStored } from "../store/sessions/reader.ts";
import { timeText } from "../store/when.ts";
import { workspaceOf } from "../workspace/paths.ts";
import type { Hub } from "./hub/hub.ts";
import type { Room } from "./hub/room.ts";

/** Looking at the clock and the folder, with no timer a schedule, copes with sleep, far dates and other processes. */
const LOOK_EVERY_MS = 1000;
/** A server in the schedule's own workspace gets the first turn. */
const DEFERENCE_MS = 2 * LOOK_EVERY_MS;
const LONGEST_RETRY_MS = 30_000;
/** A session that was opened in vain is left free for a while. */
const REOPEN_MS = 5 * 60_000;

/** What has kept one run from starting so far. */
interface Delay {
  retryAt: number;
  failures: number;
  told?: string;
}

/** Runs stored schedules in their sessions, as they come due. */
export class ScheduleRunner {
  readonly #hub: Hub;
  readonly #tell: (text: string) => void;
  readonly #delays = new Map<string, Delay>();
  #damage: string[] = [];

  /** `tell` is for the person who started the server. */
  constructor(hub: Hub, tell: (text: string) => void) {
    this.#hub = hub;
    this.#tell = tell;
  }

  /** Never rejects. */
  async run(stopping: AbortSignal): Promise<void> {
    const { chat, plan, mock } = this.#hub.launch;
    const flag = (chat && "--chat") || (plan && "--plan") || (mock && "--mock");
    if (flag) {
      if (this.#read().length > 0) this.#tell(`Schedules wait for a cjh web without ${flag}.`);
      return;
    }
    for (; !stopping.aborted; await Bun.sleep(LOOK_EVERY_MS)) {
      const due = this.#read().filter(({ next }) => next <= Date.now());
      for (const id of this.#delays.keys()) if (!due.some((each) => each.id === id)) this.#delays.delete(id);
      for (const schedule of due) if (!stopping.aborted) await this.#try(schedule, stopping);
    }
  }

  #read(): Schedule[] {
    let found: ReturnType<typeof allSchedules>;
    try {
      found = allSchedules(this.#hub.configFolder);
    } catch (error) {
      found = { schedules: [], damage: [`Schedules cannot be read: ${messageOf(error)}`] };
    }
    for (const text of found.damage) if (!this.#damage.includes(text)) this.#tell(text);
    this.#damage = found.damage;
    return found.schedules;
  }

  async #try(schedule: Schedule, stopping: AbortSignal): Promise<void> {
    const hub = this.#hub;
    const { id, session_id, next, zone, prompt } = schedule;
    const delay = this.#delays.get(id) ?? { retryAt: 0, failures: 0 };
    this.#delays.set(id, delay);
    const wait = (why: string, ms: number, room?: Room): void => {
      const text = `Schedule ${id} waits: ${why}`;
      delay.retryAt = Date.now() + ms;
      if (delay.told === text) return;
      delay.told = text;
      this.#tell(text);
      room?.controller.warn(text);
    };
    if (Date.now() < delay.retryAt && !hub.find(session_id)) return;
    try {
      const { cwd } = (await openStored(hub.configFolder, session_id)).header;
      if (!isFolder(cwd)) throw new Error(`its folder ${cwd} is gone. Open session ${session_id} to give it another.`);
      const isOwn = workspaceOf(cwd) === workspaceOf(hub.launch.cwd);
      if (!isOwn && Date.now() < next + DEFERENCE_MS) return;
      // The session keeps its own model.
      const room = await hub.open({ resume: session_id, choice: {} });
      if (stopping.aborted) return;
      if (room.controller.state.isPlanMode)
        return wait("its session is in plan mode. /plan off lets it run.", REOPEN_MS, room);
      // Nothing is queued, so runs cannot pile up behind a slow turn.
      if (room.controller.state.isBusy || !claimRun(hub.configFolder, schedule)) return;
      this.#delays.delete(id);
      for (const listener of hub.onSchedule) listener(room);
      const typed = `[Schedule ${id}, due ${timeText(next, zone)}]\n${prompt}`;
      room.controller.send({ typed, files: [] }, "next turn");
      this.#tell(`Schedule ${id} runs in session ${session_id}.`);
    } catch (error) {
      if (asCjhError(error).code === "no_session" && this.#drop(schedule)) return;
      const why = messageOf(error).replace(/ End that first.*/, "");
      wait(why, Math.min(LONGEST_RETRY_MS, 500 * 2 ** delay.failures++));
    }
  }

  #drop({ id, session_id }: Schedule): boolean {
    try {
      removeSchedule(this.#hub.configFolder, id);
    } catch {
      return false;
    }
    this.#tell(`Schedule ${id} is removed, since its session ${session_id} is gone.`);
    return true;
  }
}
