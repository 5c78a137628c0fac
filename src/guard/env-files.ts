import { join } from "node:path";
import { entriesOf } from "../workspace/search/file-finder.ts";
import { isEnvFile } from "./secrets.ts";

const UNSEARCHED =
  /^(\..*|node_modules|vendor|target|dist|build|venv|__pycache__|Library|Desktop|Documents|Downloads)$/;

/** The `.env` files, or others that are `wanted` by name, in the first `most` folders from `top` down, the shallow ones first. */
export function findEnvFiles(top: string, most: number, wanted = isEnvFile): string[] {
  const folders = [top];
  const found: string[] = [];
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
      if (!entry.isDirectory()) wanted(entry.name) && found.push(join(folder, entry.name));
      else if (folders.length < most && !UNSEARCHED.test(entry.name)) folders.push(join(folder, entry.name));
    }
  }
  return found;
}
