import * as fs from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "#cjh-core/toolkit";
import { draftName, sweepDrafts } from "../../platform/drafts.ts";
import { overwrite } from "../../platform/in-place.ts";
import type { Change } from "./changes.ts";
import { bytesOf, type Entry, statsOf } from "./entry.ts";
import { isFolder, judge, type Verdict } from "./judge.ts";
import type { Kept } from "./kept.ts";
import { inside, onDisk } from "./names.ts";
import type { Packs } from "./packs.ts";
import { causeOf } from "./wording.ts";

const OWNER_ALL = 0o700;
const OWNER_READ_WRITE = 0o600;

/** Makes the changes that still can be made. One that fails stops no other. `kept` gets the files that they displace. */
export function restore(packs: Packs, wanted: readonly Change[], kept?: Kept): Verdict & { isOutOfRoom: boolean } {
  // An earlier try may have been killed.
  for (const folder of new Set(wanted.map(({ path }) => dirname(path)))) sweepDrafts(onDisk(folder));
  const { changes, skipped } = judge(wanted);
  /** Folders stay open to their owner until all in them is done. */
  const modes = new Map<string, number>();
  const unmade = new Set<string>();
  let isOutOfRoom = false;
  const attempt = ({ path }: Change, work: () => void): void => {
    if (skipped.has(path)) return;
    try {
      const folder = dirname(path);
      const stats = statsOf(folder);
      // Had its folder not been made, what is there might be a link.
      if (!stats?.isDirectory() || unmade.has(folder)) throw new Error("it has no folder");
      if ((stats.mode & OWNER_ALL) !== OWNER_ALL) {
        fs.chmodSync(onDisk(folder), stats.mode | OWNER_ALL);
        if (!modes.has(folder)) modes.set(folder, stats.mode & 0o7777);
      }
      work();
    } catch (error) {
      unmade.add(path);
      isOutOfRoom ||= /^E(NOSPC|DQUOT|FBIG)$/.test((error as NodeJS.ErrnoException).code ?? "");
      skipped.set(path, causeOf(error));
    }
  };

  for (const change of changes.toReversed()) {
    const { path, from, to } = change;
    // A file or link that takes the place of another does so in one step.
    if (!from || (to && isFolder(from) === isFolder(to))) continue;
    attempt(change, () => {
      if (kept && from.kind === "file") kept.take(path);
      else (isFolder(from) ? fs.rmdirSync : fs.unlinkSync)(onDisk(path));
      modes.delete(path);
    });
  }
  for (const change of changes) {
    const { path, from, to } = change;
    if (!to) continue;
    attempt(change, () => {
      if (from?.kind === "file" && !isFolder(to) && from.stored?.hash !== to.stored?.hash) kept?.copy(path);
      if (!isFolder(to)) return putInPlace(packs, change) || put(packs, path, to);
      if (!isFolder(from)) {
        fs.mkdirSync(onDisk(path), OWNER_ALL);
        giveOwner(path, dirname(path));
      }
      modes.set(path, to.mode);
    });
  }
  for (const [path, mode] of [...modes].sort(([one], [other]) => other.length - one.length)) {
    try {
      fs.chmodSync(onDisk(path), mode);
    } catch (error) {
      skipped.set(path, messageOf(error));
    }
  }
  return { changes: changes.filter(({ path }) => !skipped.has(path)), skipped, isOutOfRoom };
}

/**
 * For a file that the turn changed in place, where a rename would part it from its other hard links, or a log from the
 * program that is writing it. Says whether it was one.
 */
function putInPlace(packs: Packs, { path, from, to }: Change): boolean {
  const stats = statsOf(path);
  if (!stats?.isFile() || !to?.stored || to.ino !== stats.ino || from?.ino !== stats.ino || onDisk(path) !== path)
    return false;
  // A link that has been made since may be a backup.
  if (stats.nlink > (to.links ?? 1)) return false;
  const bytes = packs.get(to.stored);
  const hasOnlyGrown = bytes.length < stats.size && bytesOf(path).subarray(0, bytes.length).equals(bytes);
  const isOwn = [undefined, 0, stats.uid].includes(process.getuid?.());
  if (!isOwn || (stats.nlink === 1 && !hasOnlyGrown)) return false;
  fs.chmodSync(path, stats.mode | OWNER_READ_WRITE);
  try {
    if (hasOnlyGrown) fs.truncateSync(path, bytes.length);
    else overwrite(path, bytesOf(path), bytes);
  } catch (error) {
    fs.chmodSync(path, stats.mode);
    throw error;
  }
  fs.chmodSync(path, to.mode);
  return true;
}

/** By a rename, which is whole or not at all, and writes through neither a link nor a hard link. */
function put(packs: Packs, path: string, { stored, target = "", mode }: Entry): void {
  const draft = inside(dirname(path), draftName());
  try {
    if (stored) fs.writeFileSync(onDisk(draft), packs.get(stored), { flag: "wx", mode: 0o600 });
    else fs.symlinkSync(onDisk(target), onDisk(draft));
    // In this order: a change of owner clears the set-id bits.
    giveOwner(draft, statsOf(path) ? path : dirname(path));
    if (stored) fs.chmodSync(onDisk(draft), mode);
    fs.renameSync(onDisk(draft), onDisk(path));
  } catch (error) {
    if (statsOf(draft)) fs.unlinkSync(onDisk(draft));
    throw error;
  }
}

/** The superuser, as in a container, must not leave its own files in another's project. */
function giveOwner(path: string, like: string): void {
  const owner = process.getuid?.() === 0 ? statsOf(like) : undefined;
  if (owner?.uid) fs.lchownSync(onDisk(path), owner.uid, owner.gid);
}
