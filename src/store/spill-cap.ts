import { statSync } from "node:fs";
import { readdir, rm, rmdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { attempt } from "#cjh-core/toolkit";
import { sessionsFolder } from "./sessions/format.ts";

/** The least that a file takes of a disk. */
const BLOCK_BYTES = 4096;
const FILES_BETWEEN_PAUSES = 200;

/** One at a time: asked for all at once, each would hold a kilobyte, and a store may have 260,000. */
function factsOf(path: string): { size: number; used: number } {
  const stats = attempt(() => statSync(path, { throwIfNoEntry: false }));
  return { size: Math.max(stats?.size ?? 0, BLOCK_BYTES), used: stats?.mtimeMs ?? 0 };
}

async function newestFirst<T extends { used: number }>(names: string[], look: (name: string) => T): Promise<T[]> {
  const found: T[] = [];
  for (const name of names) if (found.push(look(name)) % FILES_BETWEEN_PAUSES === 0) await new Promise(setImmediate);
  return found.sort((one, other) => other.used - one.used);
}

/** Deletes the spill files of sessions unused for `ageMs`, then the oldest of those used least lately until all fit. */
export async function pruneSpill(store: string, maxBytes: number, ageMs: number): Promise<void> {
  const folders = (await readdir(store, { withFileTypes: true })).filter((entry) => entry.isDirectory());
  const logs = sessionsFolder(dirname(store));
  const sessions = await newestFirst(
    folders.map(({ name }) => name),
    (name) => ({
      folder: join(store, name),
      used: Math.max(factsOf(join(store, name)).used, factsOf(join(logs, `${name}.jsonl`)).used),
    }),
  );
  let total = 0;
  for (const { folder, used } of sessions) {
    const isOld = used < Date.now() - ageMs;
    const names = await readdir(folder).catch(() => []);
    for (const { name, size } of await newestFirst(names, (name) => ({ name, ...factsOf(join(folder, name)) }))) {
      total += size;
      if (isOld || total > maxBytes) await rm(join(folder, name), { recursive: true }).catch(() => {});
    }
    // That of a session in use stays, since its sandbox has it mounted.
    if (isOld) await rmdir(folder).catch(() => {});
  }
}
