import { type BigIntStats, statSync } from "node:fs";

/** For each file, by device and inode, a promise that resolves when its last queued call has ended. */
const lastInLine = new Map<string, Promise<unknown>>();

function statsOf(path: string): BigIntStats | undefined {
  try {
    return statSync(path, { bigint: true, throwIfNoEntry: false });
  } catch {
    // The tool call reports what is wrong with the path.
    return undefined;
  }
}

export function isHardLinked(path: string): boolean {
  const stats = statsOf(path);
  return stats?.isFile() === true && stats.nlink > 1;
}

/** Runs `work` after all earlier work on the same file, even if that reached the file through another link. */
export function inTurn<T>(path: string, work: () => Promise<T>): Promise<T> {
  const stats = statsOf(path);
  if (!stats) return work();
  const key = `${stats.dev}:${stats.ino}`;
  const result = lastInLine.get(key)?.then(work) ?? work();
  const leave = (): unknown => lastInLine.get(key) === done && lastInLine.delete(key);
  const done: Promise<unknown> = result.then(leave, leave);
  lastInLine.set(key, done);
  return result;
}
