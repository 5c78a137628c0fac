import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "#cjh-core/toolkit";

// These functions find the files of skills and plugins, whose names may be in any letter case.

function entriesOf(folder: string): string[] {
  const names = (existsSync(folder) && attempt(() => readdirSync(folder))) || [];
  return names
    .filter((name) => !name.startsWith("."))
    .sort()
    .map((name) => join(folder, name));
}

const isFile = (path: string): boolean => attempt(() => statSync(path).isFile()) === true;

function fileNamed(folder: string, name: RegExp): string | undefined {
  return entriesOf(folder).findLast((path) => name.test(path) && isFile(path));
}

/** Lists each `NAME.md` and `NAME/SKILL.md` in the folder. */
export function skillFilesIn(folder: string): string[] {
  return entriesOf(folder).flatMap((path) => {
    if (isFile(path)) return /\.md$/i.test(path) && !/[\\/]readme\.md$/i.test(path) ? path : [];
    return fileNamed(path, /[\\/]skill\.md$/i) ?? [];
  });
}

export const pluginFoldersIn = (folder: string): string[] => entriesOf(folder).filter((path) => !isFile(path));

export const manifestIn = (folder: string): string | undefined => fileNamed(folder, /[\\/]plugin\.json$/i);
