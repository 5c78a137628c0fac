import { MAX_RUNNING_CALLS } from "./reply-limits.ts";
import type { Access } from "./tool.ts";

export interface Parallelism {
  /** The number of replies whose calls could run in parallel. */
  parallelBatches: number;
  parallelSavedMs: number;
  maxParallelism: number;
}

/** A set of calls that a later call may have to wait for. */
interface CallGroup {
  done: Promise<unknown>;
  /** The highest wave among the calls. A call's wave is one more than the highest of the calls that it waits for. */
  wave: number;
}

const NO_CALLS: CallGroup = { done: Promise.resolve(), wave: -1 };

/**
 * Orders the calls of one reply: those that conflict keep their order, and the rest run together. Earlier calls are
 * grouped by the paths that they touch, so the cost of a call does not grow with their number.
 */
export class Scheduler {
  readonly #realPath: (path: string) => string;
  /** The calls since the last barrier, grouped by the keys from `conflictKeys`. */
  readonly #byPath = new Map<string, CallGroup>();
  readonly #waveSizes: number[] = [];
  readonly #waitingForSlot: (() => void)[] = [];
  #all = NO_CALLS;
  /** The last command or exclusive call, which conflicts with every other. */
  #barrier = NO_CALLS;
  /** Calls are planned one at a time, in their order. */
  #planning: Promise<unknown> = Promise.resolve();
  #running = 0;

  constructor(realPath = (path: string): string => path) {
    this.#realPath = realPath;
  }

  /**
   * Runs `work` once all earlier conflicting calls are done. `work` receives the access with its links resolved, as a
   * promise that rejects if resolving failed.
   */
  schedule<T>(declared: Promise<Access>, work: (access: Promise<Access>) => Promise<T>): Promise<T> {
    const planned = this.#planning.then(async () => this.#plan(await declared, work));
    this.#planning = planned;
    return planned.then(({ result }) => result);
  }

  /** The largest number of calls that could run together. Read it once all calls are done. */
  get width(): number {
    return this.#waveSizes.reduce((most, size) => Math.max(most, size), 0);
  }

  async #plan<T>(declared: Access, work: (access: Promise<Access>) => Promise<T>): Promise<{ result: Promise<T> }> {
    const isBarrier = declared.command !== undefined || declared.exclusive === true;
    const before = isBarrier ? this.#all : this.#barrier;
    // A command may create or move a symbolic link, so paths are resolved only after it has finished.
    await before.done;
    const resolved = Promise.resolve().then(() => this.#resolve(declared));
    const { own, conflicting } = conflictKeys(await resolved.catch(() => declared));
    const earlier = mergeGroups([before, ...conflicting.flatMap((key) => this.#byPath.get(key) ?? [])]);
    const result = earlier.done.then(() => this.#runInSlot(() => work(resolved)));
    const call: CallGroup = { done: result.catch(() => {}), wave: earlier.wave + 1 };
    this.#waveSizes[call.wave] = (this.#waveSizes[call.wave] ?? 0) + 1;
    this.#all = mergeGroups([this.#all, call]);
    if (isBarrier) {
      this.#barrier = call;
      this.#byPath.clear();
    } else for (const key of own) this.#byPath.set(key, mergeGroups([this.#byPath.get(key) ?? NO_CALLS, call]));
    return { result };
  }

  async #runInSlot<T>(work: () => Promise<T>): Promise<T> {
    if (this.#running < MAX_RUNNING_CALLS) this.#running++;
    else await new Promise<void>((resolve) => this.#waitingForSlot.push(resolve));
    try {
      return await work();
    } finally {
      const next = this.#waitingForSlot.shift();
      if (next) next();
      else this.#running--;
    }
  }

  #resolve(access: Access): Access {
    const real = (paths: readonly string[] = []): string[] => paths.map((path) => this.#realPath(path));
    return { ...access, reads: real(access.reads), writes: real(access.writes) };
  }
}

function mergeGroups(groups: CallGroup[]): CallGroup {
  return {
    done: Promise.all(groups.map(({ done }) => done)).then(() => {}),
    wave: groups.reduce((highest, { wave }) => Math.max(highest, wave), -1),
  };
}

/**
 * Returns the keys to file a call under, and the keys of the calls that it conflicts with. Two calls conflict if one
 * writes a path that equals, contains or lies inside a path that the other touches.
 */
function conflictKeys({ reads = [], writes = [] }: Access): { own: string[]; conflicting: string[] } {
  const own: string[] = [];
  const conflicting: string[] = [];
  const add = (declaredPath: string, mode: string, conflictingModes: string[]): void => {
    const path = declaredPath.replace(/[\\/]$/, "");
    const folders = Array.from(path.matchAll(/[\\/]/g), ({ index }) => path.slice(0, index));
    own.push(`${mode} at ${path}`, ...folders.map((folder) => `${mode} under ${folder}`));
    for (const other of conflictingModes)
      conflicting.push(`${other} under ${path}`, ...[...folders, path].map((each) => `${other} at ${each}`));
  };
  for (const path of reads) add(path, "read", ["write"]);
  for (const path of writes) add(path, "write", ["read", "write"]);
  return { own, conflicting };
}
