import { type BigIntStats, statSync } from "node:fs";

/** For each file, by device and inode, a promise that resolves when its last queued call has ended. */
const queues = new Map<string, Promise<unknown>>();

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
export function withFileLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  const stats = statsOf(path);
  if (!stats) return work();
  const key = `${stats.dev}:${stats.ino}`;
  const result = queues.get(key)?.then(work) ?? work();
  const release = (): unknown => queues.get(key) === done && queues.delete(key);
  const done: Promise<unknown> = result.then(release, release);
  queues.set(key, done);
  return result;
}
