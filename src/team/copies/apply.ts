import * as fs from "node:fs";
import { dirname } from "node:path";
import { statsOf } from "../../store/checkpoints/entry.ts";
import { namesIn, onDisk } from "../../store/checkpoints/names.ts";
import { createAtomically, isReadOnly, replaceAtomically } from "../../workspace/text/atomic.ts";
import { type Change, EXECUTABLE, foldersAbove, LINK, under, type Version } from "./version.ts";

/** Makes all of a plan's steps or, where one fails, none. Nothing else in this process runs meanwhile. */
export function applySteps(root: string, steps: readonly Change[], keepsFolder: (path: string) => boolean): void {
  const done: Change[] = [];
  const ordered = [...steps.filter(({ after }) => !after), ...steps.filter(({ after }) => after)];
  try {
    for (const step of ordered) {
      put(root, step.path, step.before, step.after);
      done.push(step);
    }
  } catch (error) {
    for (const { path, before, after } of done.toReversed()) put(root, path, after, before);
    throw error;
  }
  const folders = new Set(steps.flatMap(({ path, after }) => (after ? [] : foldersAbove(path))));
  for (const folder of [...folders].sort((one, other) => other.length - one.length)) {
    const path = under(root, folder);
    if (
      !keepsFolder(folder) &&
      !isBehindLink(root, folder) &&
      statsOf(path)?.isDirectory() &&
      namesIn(path).length === 0
    )
      fs.rmdirSync(onDisk(path));
  }
}

function isBehindLink(root: string, path: string): boolean {
  return foldersAbove(path).some((folder) => statsOf(under(root, folder))?.isSymbolicLink());
}

function put(root: string, relative: string, before: Version | undefined, after: Version | undefined): void {
  const path = under(root, relative);
  if (isBehindLink(root, relative)) throw new Error(`${path} is behind a link`);
  const [name, stats] = [onDisk(path), statsOf(path)];
  if (stats?.isFile() && before && after && after.kind !== LINK) {
    if (!before.bytes.equals(after.bytes)) {
      if (name !== path) fs.writeFileSync(name, after.bytes);
      else if (isReadOnly(path, stats)) throw new Error(`${path} is read-only`);
      else replaceAtomically(path, before.bytes, after.bytes);
    }
    const mode = after.kind === EXECUTABLE ? stats.mode | ((stats.mode & 0o444) >> 2) : stats.mode & ~0o111;
    if (before.kind !== after.kind) fs.chmodSync(name, mode & 0o7777);
    return;
  }
  if (stats?.isDirectory()) removeEmpty(path);
  else if (stats) fs.unlinkSync(name);
  if (!after) return;
  try {
    create(path, after);
  } catch (error) {
    fs.rmSync(name, { force: true });
    if (before) create(path, before);
    throw error;
  }
}

function create(path: string, { kind, bytes }: Version): void {
  fs.mkdirSync(onDisk(dirname(path)), { recursive: true });
  const mode = kind === EXECUTABLE ? 0o777 : 0o666;
  if (kind === LINK) fs.symlinkSync(onDisk(bytes.toString()), onDisk(path));
  else if (onDisk(path) === path) createAtomically(path, bytes, mode);
  else fs.writeFileSync(onDisk(path), bytes, { flag: "wx", mode });
}

function removeEmpty(folder: string): void {
  for (const name of namesIn(folder)) if (statsOf(under(folder, name))?.isDirectory()) removeEmpty(under(folder, name));
  fs.rmdirSync(onDisk(folder));
}
