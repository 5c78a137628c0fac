import type { Entry } from "./entry.ts";

/** With fewer entries than this, a second thread costs more than it saves. */
const WORTHWHILE = 10_000;
const FIELDS = 4;
const PASSED = -1;

// Text, since a worker in a file of its own would be a second entry point of the executable.
const WORKER = `
import { lstatSync } from "node:fs";
onmessage = ({ data: { folders, seen } }) => {
  for (const [folder, offset, joined] of folders.reverse()) {
    const names = joined.split("/");
    for (let index = names.length - 1; index >= 0; index--) {
      const at = offset + index * ${FIELDS};
      if (seen[at] === ${PASSED}) continue;
      try {
        const { ctimeMs, mtimeMs, size, ino } = lstatSync(folder + "/" + names[index]);
        seen.set([ctimeMs, mtimeMs, size, ino], at);
      } catch {}
    }
  }
};`;

export type Listed = [folder: string, entries: readonly Entry[]];

/** True only where the lookout has seen that entry of the listing, and it is as it was. */
export type Sightings = (entries: readonly Entry[]) => ((index: number, entry: Entry) => boolean) | undefined;

const joinedNames = new WeakMap<readonly Entry[], string>();

/**
 * A warm scan is nearly all `lstat`. This thread works through the same files from the other end, until the two meet.
 * The scan never waits for it, so if it is slow or fails, only time is lost.
 */
export class Lookout {
  #worker: Worker | undefined;

  /** `listed` is in the order of the scan. */
  send(listed: readonly Listed[]): Sightings | undefined {
    const count = listed.reduce((sum, [, entries]) => sum + entries.length, 0);
    if (count < WORTHWHILE) return undefined;
    const seen = new Float64Array(new SharedArrayBuffer(count * FIELDS * Float64Array.BYTES_PER_ELEMENT));
    const offsets = new Map<readonly Entry[], number>();
    let next = 0;
    const folders = listed.map(([folder, entries]) => {
      const names = joinedNames.get(entries) ?? entries.map(({ name }) => name).join("/");
      const offset = next;
      joinedNames.set(entries, names);
      offsets.set(entries, offset);
      next += entries.length * FIELDS;
      return [folder, offset, names];
    });
    try {
      this.#worker ??= start();
      this.#worker.postMessage({ folders, seen });
    } catch {
      return undefined;
    }
    return (entries) => {
      const offset = offsets.get(entries);
      if (offset === undefined) return undefined;
      return (index, { ctime, mtime, size, ino, unsure }) => {
        const at = offset + index * FIELDS;
        const same = seen[at] === ctime && seen[at + 1] === mtime && seen[at + 2] === size && seen[at + 3] === ino;
        seen[at] = PASSED;
        return same && !unsure;
      };
    };
  }

  close(): void {
    this.#worker?.terminate();
  }
}

function start(): Worker {
  const options: Bun.WorkerOptions = { ref: false };
  const worker = new Worker(URL.createObjectURL(new Blob([WORKER], { type: "text/javascript" })), options);
  worker.onerror = () => {};
  return worker;
}
