import { renameSync } from "node:fs";
import { join } from "node:path";
import { namesIfAny, statsIfAny } from "./layout.ts";

/**
 * Moves to `target` all of `source` that it lacks. It replaces only files that were last written before `replaceBefore`.
 * Returns the other paths in `source` that differ there.
 */
export function moveNewFiles(source: string, target: string, replaceBefore: number): string[] {
  const [from, to] = [statsIfAny(source), statsIfAny(target)];
  if (!from) return [];
  if (!to || (from.isFile() && to.isFile() && to.mtimeMs < Math.min(replaceBefore, from.mtimeMs))) {
    renameSync(source, target);
    return [];
  }
  if (from.isDirectory() && to.isDirectory())
    return namesIfAny(source).flatMap((name) => moveNewFiles(join(source, name), join(target, name), replaceBefore));
  // A copy keeps a file's time to the millisecond, and does not keep a link's.
  const hasSameTime = from.isSymbolicLink() || Math.abs(from.mtimeMs - to.mtimeMs) <= 1;
  return from.size === to.size && hasSameTime ? [] : [source];
}
