import type { Place } from "../workspace/paths.ts";
import { ripgrep } from "../workspace/search/ripgrep.ts";

const MAX_NAMES = 200_000;
const MAX_MS = 5000;

/** The files under the working folder that are not ignored, for completion. A huge folder gives those found in time. */
export async function fileNames({ cwd }: Place): Promise<string[]> {
  const names: string[] = [];
  await ripgrep({
    args: ["--files", "--hidden", "--glob=!.git", "--no-require-git", "--null"],
    folder: cwd,
    signal: AbortSignal.timeout(MAX_MS),
    separator: "\0",
    onRecord: (name) => names.push(name.toString()) < MAX_NAMES,
  }).catch(() => {});
  return names.sort();
}
