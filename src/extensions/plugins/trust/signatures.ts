import { readFileSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "#cjh-core/toolkit";
import { writePrivate } from "../../../store/private-files.ts";

type Judge = (digest: string, signature: string, key: string) => Promise<boolean>;

export const afresh: Judge = async (...claim) => (await import("./keys.ts")).verifies(...claim);

/** Keeps a plugin's last claim that verified, beside the trusted keys: SM2 would cost each session 30 ms and 25 MiB. */
export function remembering(configFolder: string, pluginFolder: string): Judge {
  const path = join(configFolder, "verified", Bun.SHA256.hash(pluginFolder, "hex").slice(0, 32));
  return async (...claim) => {
    const text = JSON.stringify(claim);
    if (attempt(() => readFileSync(path, "utf8")) === text) return true;
    const holds = await afresh(...claim);
    if (holds) attempt(() => writePrivate(path, text));
    return holds;
  };
}
