import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { applyEdits, modify, parse } from "jsonc-parser";
import { CjhError, messageOf } from "../core/errors.ts";
import { bareKey, readText } from "./json-file.ts";
import type { Config } from "./load.ts";
import { replaceFile } from "./project.ts";

export async function saveKey({ folder, auth }: Config, name: string, key: string): Promise<void> {
  auth[await save(join(folder, "auth.json"), name, key)] = key;
}

/** Sets one of the user's own settings, or with no value removes it. */
export async function saveSetting(
  { folder, settings }: Config,
  name: "theme" | "provider" | "base_url" | "model",
  value: string | undefined,
): Promise<void> {
  await save(join(folder, "settings.json"), name, value);
  settings[name] = value;
}

/** Keeps all else in the file: other keys, comments, and a link in its place. Gives the name as the file spells it. */
async function save(typed: string, name: string, value: string | undefined): Promise<string> {
  try {
    const path = existsSync(typed) ? realpathSync(typed) : typed;
    const text = existsSync(path) ? await readText(path) : "";
    const known = Object.keys(parse(text) ?? {}).find(
      (each) => !each.startsWith("_") && bareKey(each) === bareKey(name),
    );
    if (known === undefined && value === undefined) return name;
    const formattingOptions = { insertSpaces: true, tabSize: 2 };
    replaceFile(path, applyEdits(text, modify(text, [known ?? name], value, { formattingOptions })));
    return known ?? name;
  } catch (error) {
    throw new CjhError("storage", `${name} could not be saved to ${typed}: ${messageOf(error)}`);
  }
}
