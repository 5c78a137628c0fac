import type { Bridge } from "./bridge.ts";
import type { Channel } from "./channel.ts";
import type { Ending, Job, Run, Shell } from "./contract.ts";
import { untilDeadline } from "./deadline.ts";
import { type Confinement, Keeper } from "./keeper.ts";
import { LateOutput } from "./late-output.ts";
import { restoring, type State, spelledOut } from "./state.ts";
import { Worker } from "./worker.ts";

/** How long to wait for a process that a command put in the background to print an immediate error. */
const DRAIN_MS = 30;

/** The shell for Linux and macOS, made of bash workers on named pipes. Its state also survives a change of sandbox. */
export class PipedShell implements Shell {
  readonly #home: string;
  readonly #late = new LateOutput();
  readonly #keepers = new Map<string, Keeper>();
  readonly #channels = new WeakMap<Keeper, Channel>();
  readonly #bridges = new WeakMap<Keeper, Bridge>();
  /** The worker that ran the last command. Requests for a worker are chained on this promise, so they run in order. */
  #current: Promise<Worker | undefined> = Promise.resolve(undefined);
  /** The sandboxed shell's state, saved while commands run outside the sandbox. */
  #setAside: State | undefined;
  #cwd: string;
  #version = "";
  #used = false;
  #closed = false;

  constructor(home: string) {
    this.#home = this.#cwd = home;
  }

  get cwd(): string {
    return this.#cwd;
  }

  warm(confinement: Confinement): void {
    if (this.#keepers.size === 0) this.#workerFor(confinement, "").catch(() => {});
  }

  takeLateOutput(): string {
    return this.#late.take();
  }

  async run(command: string, { confinement, timeoutMs, signal, onText }: Run): Promise<Ending> {
    this.#used = true;
    const worker = await this.#workerFor(confinement, command);
    const unbridge = await this.#bridge(worker.keeper);
    if (signal.aborted) unbridge?.();
    signal.throwIfAborted();
    worker.keeper.confinement.activate?.();
    worker.channel.onText = onText;
    try {
      const ending = await untilDeadline({ timeoutMs, signal }, worker.run(command), () => worker.stop());
      if (/(?<![&>|])&(?![&>])|>\(/.test(command)) await Bun.sleep(DRAIN_MS);
      if (confinement.passing) await worker.retire().then(() => worker.keeper.close());
      return { ...ending, lapsed: worker.keeper.confinement.version !== confinement.version };
    } finally {
      unbridge?.();
      this.#cwd = worker.cwd;
      worker.channel.onText = this.#late.hear;
    }
  }

  async background(command: string, { confinement, onText }: Pick<Run, "confinement" | "onText">): Promise<Job> {
    this.#used = true;
    const last = await this.#current;
    const state = await this.#inherited(last, confinement, command);
    if (this.#version !== confinement.version || last?.keeper.confinement.kind !== confinement.kind)
      await last?.retire();
    const worker = await Worker.start(await this.#keeperFor(confinement), restoring(state, this.#home, confinement));
    worker.keeper.confinement.activate?.();
    worker.channel.onText = onText;
    // The job lasts as long as the processes that it puts in the background.
    const ended = worker.run(`${command}\n\n__cjh_code=$?; builtin wait; builtin exit $__cjh_code`);
    void ended.then(() => worker.retire()).then(() => worker.release());
    return { ended, stop: () => worker.stop().then(() => void worker.release()) };
  }

  async close(): Promise<void> {
    this.#closed = true;
    const closing = Promise.all([...this.#keepers.values()].map((keeper) => keeper.close()));
    if (this.#used) await closing;
  }

  #workerFor(confinement: Confinement, command: string): Promise<Worker> {
    const previous = this.#current;
    const next = previous.then(async (last) => {
      const { kind, version } = confinement;
      if (last?.alive && last.keeper.confinement.kind === kind && this.#version === version) return last;
      await last?.retire();
      const keeper = await this.#keeperFor(confinement);
      this.#version = version;
      const state = await this.#inherited(last, confinement, command);
      const worker = await Worker.start(keeper, restoring(state, this.#home, confinement), this.#channels.get(keeper));
      this.#channels.set(keeper, worker.channel);
      worker.channel.onText = this.#late.hear;
      return worker;
    });
    this.#current = next.catch(() => previous);
    return next;
  }

  /** Returns the state that a new worker starts with. Very little of it may pass from inside the sandbox to outside. */
  async #inherited(last: Worker | undefined, { sandboxed }: Confinement, command: string): Promise<State> {
    const state = (await last?.state()) ?? { cwd: this.#home };
    if (!last || last.keeper.confinement.sandboxed === sandboxed) return state;
    if (sandboxed) return { ...this.#setAside, cwd: state.cwd };
    this.#setAside = state;
    return spelledOut(state, command);
  }

  async #keeperFor(confinement: Confinement): Promise<Keeper> {
    const known = this.#keepers.get(confinement.kind);
    if (known?.alive && (known.confinement.version === confinement.version || !(await known.isIdle()))) return known;
    void known?.close();
    if (this.#closed) throw new Error("The session has ended.");
    const keeper = new Keeper(confinement);
    this.#keepers.set(confinement.kind, keeper);
    return keeper;
  }

  /**
   * A server that was started with network access listens on the host's loopback. Offline commands must still reach it.
   */
  async #bridge(inside: Keeper): Promise<(() => void) | undefined> {
    if (!inside.confinement.isolated || inside.confinement.kind === "plan") return undefined;
    const outside = [...this.#keepers.values()].filter(({ alive, confinement }) => alive && !confinement.isolated);
    if (outside.length === 0) return undefined;
    if ((await Promise.all(outside.map((keeper) => keeper.isIdle()))).every(Boolean)) return undefined;
    const bridge = this.#bridges.get(inside) ?? new (await import("./bridge.ts")).Bridge(inside);
    this.#bridges.set(inside, bridge);
    return bridge.follow(outside);
  }
}
