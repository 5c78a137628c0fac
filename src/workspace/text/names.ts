import { lstatSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { attempt } from "#cjh-core/toolkit";

const exists = (path: string): boolean => attempt(() => lstatSync(path, { throwIfNoEntry: false })) !== undefined;

/** A model cannot see which kind of space a name has, or whether its accents are composed. */
export const normalizeName = (name: string): string => name.normalize("NFC").replace(/\p{Zs}/gu, " ");

/** Whether a name has a space or a character outside ASCII, without which it has only one spelling. */
export const mayHaveLookalikes = (name: string): boolean => /[^!-~]/.test(name);

/**
 * The path that an absolute path means. Where nothing has that exact name, it is the one entry whose name differs only
 * in its kind of space or its Unicode normalisation. The same holds for the folder of a file that does not exist yet.
 */
export function matchName(path: string): string {
  if (!mayHaveLookalikes(path) || exists(path) || dirname(path) === path) return path;
  const [only, other] = findSpellings(path);
  if (only !== undefined) return other === undefined ? only : path;
  return join(matchName(dirname(path)), basename(path));
}

/** The existing paths that look the same as `path`. An exact name hides its look-alikes. */
function findSpellings(path: string): string[] {
  if (exists(path)) return [path];
  if (dirname(path) === path) return [];
  const wanted = normalizeName(basename(path));
  return findSpellings(dirname(path)).flatMap((folder) =>
    (attempt(() => readdirSync(folder)) ?? [])
      .filter((name) => normalizeName(name) === wanted)
      .map((name) => join(folder, name)),
  );
}
