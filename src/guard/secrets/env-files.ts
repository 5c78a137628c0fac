import { join } from "node:path";
import { readEntries } from "../../workspace/search/file-finder.ts";
import { isEnvFile } from "./locations.ts";

const SKIPPED_FOLDER =
  /^(\..*|node_modules|vendor|target|dist|build|venv|__pycache__|Library|Desktop|Documents|Downloads)$/;

/** Searches up to `maxFolders` folders under `top`, breadth first, for files whose names `wanted` accepts. */
export function findEnvFiles(top: string, maxFolders: number, wanted = isEnvFile): string[] {
  const folders = [top];
  const found: string[] = [];
  for (const folder of folders) {
    for (const entry of readEntries(folder)) {
      if (!entry.isDirectory()) wanted(entry.name) && found.push(join(folder, entry.name));
      else if (folders.length < maxFolders && !SKIPPED_FOLDER.test(entry.name)) folders.push(join(folder, entry.name));
    }
  }
  return found;
}
