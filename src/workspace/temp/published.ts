import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { attempt } from "#cjh-core/toolkit";
import { isChangedSince, isPrivateFolder, namesIfAny, STORE, SYSTEM_TEMP, statsIfAny } from "./layout.ts";

// What a session makes in its private /tmp is published in the real /tmp under the same name, so that the user and a
// command outside the sandbox find it by the path that the model gave it. A file is published as a hard link. A folder
// is a symbolic link while the session is open, and is moved there when it ends. A record for each name tells these
// entries from the user's own.

export const RECORDS = join(STORE, "published");

interface Published {
  /** The identity of the entry in the real /tmp. */
  identity: string;
  /** Its path in its session's private /tmp. */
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

/** The record is a symbolic link's text, which is written in one step. */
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
 * Publishes the entry at `home` as `name`, and returns whether it did. It takes the place of another session's file, which
 * that session keeps, but never of a folder, in which somebody may be working, or of anything of the user's.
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

/** A folder that has changed since it was moved out may hold the user's work, so it becomes theirs. Returns whether it did. */
export function releaseIfChanged(name: string): boolean {
  const [path, record] = [join(SYSTEM_TEMP, name), join(RECORDS, name)];
  if (!statsIfAny(path)?.isDirectory() || !isChangedSince(path, statsIfAny(record)?.mtimeMs ?? 0)) return false;
  fs.rmSync(record, { force: true });
  return true;
}

/**
 * Where the user has moved, removed or replaced a published file, its session loses it too. Otherwise the session
 * would read stale content, or write through the hard link into the file at its new place.
 */
export function forgetIfTaken(name: string): void {
  const record = readRecord(name);
  if (!record || record.identity === identityOf(join(SYSTEM_TEMP, name))) return;
  if (record.identity === identityOf(record.home) && statsIfAny(record.home)?.isFile())
    fs.rmSync(record.home, { force: true });
  fs.rmSync(join(RECORDS, name), { force: true });
}
