import type { Stats } from "node:fs";
import { statsOf } from "../../store/checkpoints/entry.ts";
import { isGit, namesIn } from "../../store/checkpoints/names.ts";
import type { Base } from "./base.ts";
import { Ignored } from "./ignored.ts";
import type { Layer } from "./overlays.ts";
import { foldersAbove, under } from "./version.ts";

/** A file or link that may differ from the base. */
export interface Found {
  /** From the copy's root. */
  path: string;
  /** Where it is on disk, which for an overlaid folder is in the upper layer. */
  location: string;
  stats: Stats;
}

export interface Scan {
  /** Files that git does not ignore, or that count as such. */
  source: Found[];
  ignored: Found[];
  deletedSource: string[];
  deletedIgnored: string[];
  /** The `.git` folders of repositories that the copy did not start with. */
  repositories: Found[];
  emptyFolders: string[];
}

interface ScanOptions {
  /** The copy's files on disk, without any mount. */
  files: string;
  base: Base;
  layers: ReadonlyMap<number, Layer>;
  /** The paths of the repositories that the copy started with. */
  repositories: ReadonlySet<string>;
  /** Paths that count as source whatever the rules say. */
  tracked: ReadonlySet<string>;
  /** Whether the workspace's own rules ignore a file. */
  wasIgnored(path: string): boolean;
}

/** Finds what may have changed in a copy, by the files' stamps alone. No link is followed. */
export function scanCopy({ files, base, layers, repositories, tracked, wasIgnored }: ScanOptions): Scan {
  const rules = new Ignored(files);
  const scan: Scan = {
    source: [],
    ignored: [],
    deletedSource: [],
    deletedIgnored: [],
    repositories: [],
    emptyFolders: [],
  };
  const seen = new Set<string>();
  const overlaid = new Set<string>();
  const addFile = (found: Found, isInIgnored: boolean): void => {
    const { path, stats } = found;
    // An overlay marks a deletion with a character device.
    if (stats.isCharacterDevice() && !base.has(path)) return void scan.deletedIgnored.push(path);
    if (!stats.isFile() && !stats.isSymbolicLink()) return;
    seen.add(path);
    if (base.isUntouched(path, stats)) return;
    // What was source at the start stays so, whatever rule the worker adds.
    const isSource =
      tracked.has(path) || !(isInIgnored || rules.has(path, false)) || (base.has(path) && !wasIgnored(path));
    (isSource ? scan.source : scan.ignored).push(found);
  };
  const walk = (folder: string, onDisk: string, isInIgnored: boolean): void => {
    const names = namesIn(onDisk).sort();
    if (names.length === 0 && folder) scan.emptyFolders.push(folder);
    for (const name of names) {
      const [path, location] = [under(folder, name), under(onDisk, name)];
      const stats = statsOf(location);
      if (!stats) continue;
      if (isGit(name)) {
        if (stats.isDirectory() && !repositories.has(folder)) scan.repositories.push({ path, location, stats });
      } else if (stats.isDirectory()) {
        const layer = layers.get(stats.ino);
        if (layer) overlaid.add(path);
        walk(path, layer?.upper ?? location, isInIgnored || layer !== undefined || rules.has(path, true));
      } else addFile({ path, location, stats }, isInIgnored);
    }
  };
  walk("", files, false);
  for (const path of base.paths) {
    if (seen.has(path)) continue;
    // An upper layer holds only what was written, so a file that is missing from it may still be there.
    if (foldersAbove(path).some((folder) => overlaid.has(folder))) continue;
    (wasIgnored(path) && !tracked.has(path) ? scan.deletedIgnored : scan.deletedSource).push(path);
  }
  return scan;
}
