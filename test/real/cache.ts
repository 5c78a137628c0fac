import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { basename, isAbsolute, join } from "node:path";

const ABANDONED_AFTER_MS = 86_400_000;

const chosen = process.env.XDG_CACHE_HOME ?? "";
const cache = join(isAbsolute(chosen) ? chosen : join(homedir(), ".cache"), "cjh-real");

export const isCached = (name) => existsSync(join(cache, name));

/**
 * The folder called `name`, which `fill` makes the first time. The name is a link, made last, so it stands only for a
 * whole folder. A rename would not do, since a conda environment holds its own path.
 */
export async function cached(name, fill) {
  const link = join(cache, name);
  if (isCached(name)) return link;
  mkdirSync(cache, { recursive: true });
  removeAbandoned(name);
  console.log(`Fetching ${name} into ${cache}`);
  const folder = mkdtempSync(`${link}@`);
  try {
    await fill(folder);
    // A link whose folder was deleted would be in the way.
    if (!isCached(name)) rmSync(link, { force: true });
    symlinkSync(basename(folder), link);
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    // Another run may have finished first.
    if (!isCached(name)) throw error;
  }
  return link;
}

function removeAbandoned(name) {
  for (const entry of readdirSync(cache).filter((entry) => entry.startsWith(`${name}@`))) {
    const path = join(cache, entry);
    if (Date.now() - statSync(path).mtimeMs > ABANDONED_AFTER_MS) rmSync(path, { recursive: true, force: true });
  }
}
