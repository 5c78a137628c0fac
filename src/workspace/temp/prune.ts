import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { attempt } from "#cjh-core/toolkit";
import { isPrivateFolder, namesIfAny, STORE, SYSTEM_TEMP, statsIfAny } from "./layout.ts";
import { forgetIfTaken, homeOf, RECORDS, recordedNames, withdraw } from "./published.ts";

/** As long as systemd keeps a file in /tmp. */
const MAX_AGE_MS = 10 * 24 * 60 * 60_000;

/** Removes the temp files of sessions in `store`, if none of a session's files has changed for a long time. */
export async function pruneTempFiles(store: string): Promise<void> {
  if (!isPrivateFolder(store)) return;
  const oldest = Date.now() - MAX_AGE_MS;
  const isOld = (path: string): boolean => !isChangedSince(path, oldest);
  const names = store === STORE ? recordedNames() : [];
  for (const folder of namesIfAny(store).map((name) => join(store, name))) {
    if (folder === RECORDS || !isOld(folder)) continue;
    const published = names.filter((name) => dirname(homeOf(name) ?? "") === folder);
    // A folder that was moved out is the user's to keep or remove, like any other in /tmp, once they work in it.
    const isUnused = (name: string): boolean =>
      !statsIfAny(join(SYSTEM_TEMP, name))?.isDirectory() || isOld(join(SYSTEM_TEMP, name));
    if (!published.every(isUnused)) continue;
    for (const name of published) attempt(() => withdraw(name));
    await rm(folder, { recursive: true, force: true }).catch(() => {});
  }
  for (const name of names) attempt(() => forgetIfTaken(name));
}

function isChangedSince(path: string, time: number): boolean {
  const stats = statsIfAny(path);
  if (!stats || stats.mtimeMs > time) return true;
  return stats.isDirectory() && namesIfAny(path).some((name) => isChangedSince(join(path, name), time));
}
