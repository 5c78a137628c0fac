import { type BigIntStats, statSync } from "node:fs";

/** The end of the last call in line for each file, by device and inode. */
const lastInLine = new Map<string, Promise<unknown>>();

function statsOf(path: string): BigIntStats | undefined {
  try {
    return statSync(path, { bigint: true, throwIfNoEntry: false });
  } catch {
    // The call itself says what is wrong with the path.
    return undefined;
  }
}

export function isHardLinked(path: string): boolean {
  const stats = statsOf(path);
  return stats?.isFile() === true && stats.nlink > 1;
}

/** Runs `work` after all that was asked for earlier on the same file, under whatever name. */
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
