import { basename } from "node:path";
import { isEnvFile } from "../../guard/secrets/locations.ts";
import { statsOf } from "../../store/checkpoints/entry.ts";
import { buildOutputOf, dependencyFolderOf } from "./ignored.ts";
import type { Found } from "./scan.ts";
import { type Change, isSame, under, versionAt } from "./version.ts";

/** New ignored files are merged, and build output is saved, only while each of the two stays within this total. */
const SMALL = { files: 2000, bytes: 64 * 2 ** 20 };
/** Beside the user's own database, a journal of the worker's would corrupt it. */
const SQLITE_JOURNAL = /-(wal|shm|journal)$/;

export interface IgnoredOutput {
  toMerge: Found[];
  /** To be saved outside the workspace. */
  toSave: Found[];
  /** Installed packages, caches and large build output. They are only named, since a tool can make them again. */
  regenerable: string[];
}

/**
 * Decides what becomes of the ignored files that a worker made or changed. A new one is merged. One that would replace
 * a file of the user's, such as a database that a test wrote to, is not, and neither is part of a build. The target of a
 * move is always merged, because the merge also makes the `deletions`.
 */
export function sortIgnoredOutput(
  files: readonly Found[],
  deletions: readonly Change[],
  workspace: string,
  wasCopied: (path: string) => boolean,
): IgnoredOutput {
  const deletedNames = new Set(deletions.map(({ path }) => basename(path)));
  const deletedBySize = Map.groupBy(deletions, ({ before }) => before?.bytes.length);
  const isMoveTarget = ({ path, location, stats }: Found): boolean => {
    if (deletedNames.has(basename(path)) && !dependencyFolderOf(path)) return true;
    const candidates = stats.size > 0 ? deletedBySize.get(stats.size) : undefined;
    const version = candidates && versionAt(location, stats);
    return candidates?.some(({ before }) => isSame(before, version)) ?? false;
  };
  const isNew = (path: string): boolean => !wasCopied(path) && !statsOf(under(workspace, path));
  const groups = Object.groupBy(files, (file) => {
    const { path } = file;
    if (isMoveTarget(file)) return "moved";
    if (dependencyFolderOf(path)) return "installed";
    if (buildOutputOf(path)) return "built";
    return isNew(path) && isNew(path.replace(SQLITE_JOURNAL, "")) && !isEnvFile(path) ? "results" : "other";
  });
  const { moved = [], installed = [], built = [], results = [], other = [] } = groups;
  const dropped = isSmall(built) ? installed : [...installed, ...built];
  return {
    toMerge: isSmall(results) ? [...moved, ...results] : moved,
    toSave: [...(isSmall(results) ? [] : results), ...other, ...(isSmall(built) ? built : [])],
    regenerable: [...new Set(dropped.map(({ path }) => dependencyFolderOf(path) ?? buildOutputOf(path) ?? path))],
  };
}

function isSmall(files: readonly Found[]): boolean {
  return files.length <= SMALL.files && files.reduce((sum, { stats }) => sum + stats.size, 0) <= SMALL.bytes;
}
