import { type BigIntStats, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { CjhError } from "#cjh-core";

const MAX_FILES = 20_000;
export const MAX_PLUGIN_BYTES = 256 * 1024 * 1024;

export const compareBytes = (one: string, other: string): number =>
  Buffer.compare(Buffer.from(one), Buffer.from(other));

/**
 * The returned function is called with each of a plugin's files and folders. It throws at the first that is not
 * portable between operating systems, or that takes the plugin over its size limit.
 */
export function createEntryValidator(): (path: string, bytes: number, isPlain: boolean) => void {
  const seen = new Map<string, string>();
  let total = 0;
  return (path, bytes, isPlain) => {
    const refuse = (problem: string): never => {
      throw new CjhError("usage", `${JSON.stringify(path)} ${problem}`);
    };
    const folded = path.normalize().toLowerCase();
    total += bytes;
    if (!isPlain) refuse("is a link, a submodule or a device. A plugin holds only files and folders.");
    if (path.includes("\uFFFD")) refuse("has a name that is not UTF-8. Rename it.");
    if (/[\p{Cc}\\:]|(^|\/)\.{0,2}(\/|$)/u.test(path)) refuse("is not a portable file name. Rename it.");
    if (/(^|\/)\.git(\/|$)/.test(folded)) refuse("is a repository inside the plugin. Remove it.");
    if (seen.has(folded)) refuse(`and "${seen.get(folded)}" differ only in letter case. Keep one.`);
    if (seen.size >= MAX_FILES || total > MAX_PLUGIN_BYTES) refuse("takes the plugin past 20,000 files or 256 MB.");
    seen.set(folded, path);
  };
}

/** Lists a plugin's files, sorted by their paths, which use `/`. It skips the top-level `.git`. */
export function listPluginFiles(folder: string): Map<string, BigIntStats> {
  const validateEntry = createEntryValidator();
  const pending = readdirSync(folder).filter((name) => name !== ".git");
  const files: [string, BigIntStats][] = [];
  for (const path of pending) {
    // A name that is not UTF-8 was changed by decoding, so lstat would not find it.
    const stats = path.includes("\uFFFD") ? undefined : lstatSync(join(folder, path), { bigint: true });
    validateEntry(path, stats?.isFile() ? Number(stats.size) : 0, !stats || stats.isFile() || stats.isDirectory());
    if (stats?.isFile()) files.push([path, stats]);
    else for (const name of readdirSync(join(folder, path))) pending.push(`${path}/${name}`);
  }
  return new Map(files.sort(([one], [other]) => compareBytes(one, other)));
}

/** Whether this is a file that a file manager, an editor or Python leaves behind. */
export function isJunkFile(path: string): boolean {
  return /(^|\/)(\.DS_Store|Thumbs\.db|desktop\.ini|\._[^/]*|\.[^/]*\.swp)$|~$|(^|\/)__(pycache__|MACOSX)\//i.test(
    path,
  );
}
