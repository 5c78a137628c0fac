import { existsSync } from "node:fs";
import { join } from "node:path";
import type * as v from "valibot";
import { configFolder, type Environment } from "./folder.ts";
import type { Warn } from "./json-file.ts";
import { AUTH, type Auth, SETTINGS, type Settings } from "./schema.ts";

export interface Config {
  folder: string;
  env: Environment;
  settings: Settings;
  auth: Auth;
}

export async function loadConfig(env: Environment, warn: Warn): Promise<Config> {
  const folder = configFolder(env);
  const settings = (await load(join(folder, "settings.json"), SETTINGS, warn)) ?? {};
  const auth = (await load(join(folder, "auth.json"), AUTH, warn)) ?? {};
  return { folder, env, settings, auth };
}

async function load<T>(path: string, schema: v.GenericSchema<unknown, T>, warn: Warn): Promise<T | undefined> {
  if (!existsSync(path)) return undefined;
  const { parseTyped, readText } = await import("./json-file.ts");
  return parseTyped(path, await readText(path), schema, warn);
}
