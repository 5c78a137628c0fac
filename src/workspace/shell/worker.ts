import { closeSync, constants, fstatSync, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { Channel } from "./channel.ts";
import type { Keeper } from "./keeper.ts";
import { parseState, type State } from "./state.ts";

const MAX_STATE_BYTES = 16 * 1024 * 1024;
/** How long the last output of a stopped worker may take to arrive. */
const DRAIN_MS = 100;
const KILLED = 137;

let started = 0;

/** One bash process, which runs commands one after another. */
export class Worker {
  readonly keeper: Keeper;
  readonly channel: Channel;
  cwd = "/";
  alive = true;
  readonly #id: string;
  readonly #input: number;
  readonly #stopWatching: () => void;
  #pid = "";
  #final: State | undefined;
  #waiting: ((code: number) => void)[] = [];

  /** Starts a worker. It may reuse the `pipe` of the worker that it replaces, whose children may still write to it. */
  static async start(keeper: Keeper, setUp: string, channel?: Channel): Promise<Worker> {
    const id = String(++started);
    const names = `${id} ${channel?.name ?? id}`;
    if (!(await keeper.request(`pipes ${names}`))) throw await failureOf(keeper);
    // Open this end of the pipes first, because a worker exits if nothing is connected.
    const worker = new Worker(keeper, id, channel ?? new Channel(keeper, id));
    const ready = worker.#nextReport();
    worker.#pid = await keeper.request(`start ${names}`);
    if (!worker.#pid) {
      worker.#end(KILLED);
      if (!channel) worker.channel.close();
      throw await failureOf(keeper);
    }
    await ready;
    await worker.run(setUp);
    return worker;
  }

  private constructor(keeper: Keeper, id: string, channel: Channel) {
    this.keeper = keeper;
    this.channel = channel;
    this.#id = id;
    this.#input = keeper.openPipe(`${id}.in`);
    channel.onReport = (words) => this.#hear(words);
    this.#stopWatching = keeper.onEnd(() => this.#end(KILLED));
  }

  /** Runs a command and resolves to its exit code, even if the command ends the worker. */
  async run(command: string): Promise<number> {
    const report = this.#nextReport();
    const bytes = Buffer.from(`${command}\n\0`);
    for (let at = 0; at < bytes.length && this.alive; ) {
      try {
        at += writeSync(this.#input, bytes, at);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
        await Bun.sleep(1);
      }
    }
    return report;
  }

  /** Ends the worker, and leaves its children running. */
  async retire(): Promise<void> {
    await this.run("builtin exit");
  }

  /** Kills the worker and every process that it started. */
  async stop(): Promise<void> {
    const report = this.#nextReport();
    await this.keeper.request(`stop ${this.keeper.mark}.${this.#id}. -${this.#pid}; echo`);
    await Promise.race([report, Bun.sleep(DRAIN_MS)]);
    this.#end(KILLED);
  }

  /**
   * Frees a worker that has ended and has no successor. Its pipe stays open while any of its children may still print.
   */
  async release(): Promise<void> {
    const isDeserted = `! kill -s 0 -- -${this.#pid} && [ -z "$(marked "$mark.${this.#id}.")" ]`;
    this.#final = undefined;
    if (await this.keeper.request(`${isDeserted} && rm -f "$folder/${this.#id}".* && echo gone || echo`))
      this.channel.close();
  }

  /** Returns the state that the last command left. */
  async state(): Promise<State> {
    // The worker saves after each report, so the file may be half written. Send later saves to another file while
    // reading it.
    if (this.alive) await this.run(`__cjh_state=$__cjh_state.next`);
    const state = this.#final ?? parseState(this.#saved()) ?? { cwd: this.cwd };
    if (this.alive) await this.run(`__cjh_state=\${__cjh_state%.next}`);
    return state;
  }

  #saved(): string {
    let fd: number | undefined;
    try {
      const path = join(this.keeper.folder, `${this.#id}.state`);
      fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
      return fstatSync(fd).size > MAX_STATE_BYTES ? "" : readFileSync(fd, "utf8");
    } catch {
      return "";
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
  }

  #nextReport(): Promise<number> {
    return this.alive ? new Promise((resolve) => this.#waiting.push(resolve)) : Promise.resolve(KILLED);
  }

  #hear(words: string): void {
    const [, id, kind, code, cwd] = /^(\d+) (done|exit) (\d+) ?(.*)$/s.exec(words) ?? [];
    if (id !== this.#id) return;
    if (kind === "exit") this.#end(Number(code));
    this.cwd = cwd || this.cwd;
    this.#waiting.shift()?.(Number(code));
  }

  #end(code: number): void {
    if (!this.alive) return;
    this.alive = false;
    this.#stopWatching();
    closeSync(this.#input);
    this.#final = parseState(this.#saved());
    this.cwd = this.#final?.cwd ?? this.cwd;
    for (const resolve of this.#waiting.splice(0)) resolve(code);
  }
}

async function failureOf(keeper: Keeper): Promise<Error> {
  const cause = keeper.alive ? `Its pipes go in ${keeper.folder}: see that there is room.` : await keeper.ended;
  return new Error(`The shell did not start. ${cause}`.trim());
}
