import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { attempt } from "#cjh-core/toolkit";
import { isChangedSince, isPrivateFolder, namesIfAny, STORE, SYSTEM_TEMP, statsIfAny } from "./layout.ts";

// Whatever a session creates in its private /tmp is published in the real /tmp under the same name. The user, and
// commands outside the sandbox, can then find it at the path that the model used. A file is published as a hard link. A
// folder is published as a symlink while the session is open, and is moved there when the session ends. A record for
// each name distinguishes these entries from the user's own.

export const RECORDS = join(STORE, "published");

interface Published {
  /** The identity of the entry in the real /tmp. */
  identity: string;
  /** The entry's path in its session's private /tmp. */
  home: string;
}

/** Inode numbers are soon reused, so the identity includes the creation time. */
function identityOf(path: string): string | undefined {
  const stats = statsIfAny(path);
  return stats && `${stats.ino}:${stats.birthtimeMs}`;
}

function readRecord(name: string): Published | undefined {
  const text = statsIfAny(join(RECORDS, name)) && attempt(() => fs.readlinkSync(join(RECORDS, name)));
  const [, identity, home] = /^(\S+) (.+)$/s.exec(text ?? "") ?? [];
  return identity && home && isPrivateFolder(STORE) ? { identity, home } : undefined;
}

/** The record is stored as a symlink's target, because that is written atomically. */
function writeRecord(name: string, home: string): void {
  fs.mkdirSync(RECORDS, { recursive: true });
  fs.rmSync(join(RECORDS, name), { force: true });
  fs.symlinkSync(`${identityOf(join(SYSTEM_TEMP, name))} ${home}`, join(RECORDS, name));
}

export const recordedNames = (): string[] => namesIfAny(RECORDS);

/** Returns the path that the real /tmp's entry `name` has in a private /tmp, if a session published it. */
export function homeOf(name: string): string | undefined {
  const record = readRecord(name);
  return record && record.identity === identityOf(join(SYSTEM_TEMP, name)) ? record.home : undefined;
}

/**
 * Publishes the entry at `privatePath` as `name`, and returns whether it could. It may replace another session's file,
 * since that session keeps its own link. It never replaces a folder, in which somebody may be working, or anything of
 * the user's.
 */
export function publish(name: string, home: string): boolean {
  const path = join(SYSTEM_TEMP, name);
  forgetIfTaken(name);
  const former = homeOf(name);
  const stats = statsIfAny(path);
  const isFile = statsIfAny(home)?.isFile();
  if (stats) {
    if (!former || (former !== home && !stats.isFile())) return false;
    if (former === home && (isFile ? identityOf(home) === identityOf(path) : stats.isSymbolicLink())) return true;
    withdraw(name);
  }
  if (isFile) fs.linkSync(home, path);
  else fs.symlinkSync(home, path);
  writeRecord(name, home);
  return true;
}

/** Takes a published entry out of the real /tmp. A folder that was moved there goes back to its session. */
export function withdraw(name: string): void {
  const [path, home] = [join(SYSTEM_TEMP, name), homeOf(name)];
  if (!home) return;
  if (statsIfAny(path)?.isDirectory()) {
    fs.mkdirSync(dirname(home), { recursive: true, mode: 0o700 });
    fs.renameSync(path, home);
  } else fs.unlinkSync(path);
  fs.rmSync(join(RECORDS, name), { force: true });
}

/** Moves a published folder into the real /tmp, in place of its link. */
export function moveOut(name: string): void {
  const [path, home] = [join(SYSTEM_TEMP, name), homeOf(name)];
  if (!home || !statsIfAny(home)?.isDirectory()) return;
  fs.unlinkSync(path);
  fs.renameSync(home, path);
  writeRecord(name, home);
}

/**
 * Gives a moved-out folder to the user if it has changed since, because it may hold their work. Returns whether it did.
 */
export function releaseIfChanged(name: string): boolean {
  const [path, record] = [join(SYSTEM_TEMP, name), join(RECORDS, name)];
  if (!statsIfAny(path)?.isDirectory() || !isChangedSince(path, statsIfAny(record)?.mtimeMs ?? 0)) return false;
  fs.rmSync(record, { force: true });
  return true;
}

/**
 * If the user has moved, removed or replaced a published file, removes it from its session too. Otherwise the session
 * would read stale content, or write through the hard link into the file at its new location.
 */
export function forgetIfTaken(name: string): void {
  const record = readRecord(name);
  if (!record || record.identity === identityOf(join(SYSTEM_TEMP, name))) return;
  if (record.identity === identityOf(record.home) && statsIfAny(record.home)?.isFile())
    fs.rmSync(record.home, { force: true });
  fs.rmSync(join(RECORDS, name), { force: true });
}
