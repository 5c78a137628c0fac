import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { applyEdits, modify } from "jsonc-parser";
import { CjhError, messageOf } from "../core/errors.ts";
import { bareKey, readText } from "./json-file.ts";
import type { Config } from "./load.ts";
import { replaceFile } from "./project.ts";

/** Puts a key in auth.json, and keeps all else there: other keys, comments, and a link in the file's place. */
export async function saveKey({ folder, auth }: Config, name: string, key: string): Promise<void> {
  const typed = join(folder, "auth.json");
  const spelled = Object.keys(auth).find((known) => bareKey(known) === bareKey(name)) ?? name;
  try {
    const path = existsSync(typed) ? realpathSync(typed) : typed;
    const text = existsSync(path) ? await readText(path) : "";
    replaceFile(
      path,
      applyEdits(text, modify(text, [spelled], key, { formattingOptions: { insertSpaces: true, tabSize: 2 } })),
    );
  } catch (error) {
    throw new CjhError("storage", `The key could not be saved to ${typed}: ${messageOf(error)}`);
  }
  auth[spelled] = key;
}
