import { renameSync } from "node:fs";
import { join } from "node:path";
import { namesIfAny, statsIfAny } from "./layout.ts";

/** Moves to `target` all of `source` that it lacks, and replaces nothing. Returns the paths in `source` that differ there. */
export function moveNewFiles(source: string, target: string): string[] {
  const [from, to] = [statsIfAny(source), statsIfAny(target)];
  if (!from) return [];
  if (!to) {
    renameSync(source, target);
    return [];
  }
  if (from.isDirectory() && to.isDirectory())
    return namesIfAny(source).flatMap((name) => moveNewFiles(join(source, name), join(target, name)));
  // A copy keeps a file's time to the millisecond, and does not keep a link's.
  const hasSameTime = from.isSymbolicLink() || Math.abs(from.mtimeMs - to.mtimeMs) <= 1;
  return from.size === to.size && hasSameTime ? [] : [source];
}
