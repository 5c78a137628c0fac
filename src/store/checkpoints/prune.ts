import { existsSync, readdirSync, rmdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { writePrivate } from "../private-files.ts";
import type { Limits } from "./limits.ts";

const EVERY_MS = 10 * 60 * 1000;

/** Deletes what has not been used for too long, then the packs used least lately until the store fits its limit. */
export function prune(store: string, { ageMs, storeBytes }: Limits, atOnce: boolean): void {
  const marker = join(store, "pruned");
  const last = statSync(marker, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (!existsSync(store) || (!atOnce && Math.abs(Date.now() - last) < EVERY_MS)) return;
  writePrivate(marker, "");
  const packs: { path: string; size: number; used: number }[] = [];
  const sweep = (folder: string, ofPacks: boolean): void => {
    for (const name of readdirSync(folder)) {
      const path = join(folder, name);
      try {
        const stats = statSync(path);
        const old = stats.mtimeMs < Date.now() - ageMs;
        if (stats.isDirectory()) {
          sweep(path, name === "packs");
          if (old) rmdirSync(path);
        } else if (old) rmSync(path);
        else if (ofPacks) packs.push({ path, size: stats.size, used: stats.mtimeMs });
      } catch {
        // The folder is not empty yet, or another process has pruned it first.
      }
    }
  };
  sweep(store, false);
  let total = 0;
  for (const { path, size } of packs.sort((one, other) => other.used - one.used)) {
    total += size;
    if (total > storeBytes) rmSync(path, { force: true });
  }
}
