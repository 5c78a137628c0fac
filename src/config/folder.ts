import { homedir } from "node:os";
import { join, resolve } from "node:path";

export type Environment = Record<string, string | undefined>;

/** Holds the user's settings, keys and sessions. */
export function configFolder(env: Environment): string {
  return resolve(env.CJH_CONFIG_DIR?.replace(/^~(?=$|\/)/, homedir) || join(homedir(), ".cjh"));
}
