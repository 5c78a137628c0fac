import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { isWithin, realPath } from "../workspace/paths.ts";

const MAX_BYTES = 1024 * 1024;

/** Reads a text file. Returns "" if it is missing, unreadable, not a regular file, or larger than `maxBytes`. */
export function smallFile(path: string, maxBytes = MAX_BYTES): string {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= maxBytes ? readFileSync(path, "utf8") : "";
  } catch {
    return "";
  }
}

/**
 * Returns the folders that hold a repository's git data, with the common folder first. A `.git` file is untrusted, so
 * the folder that it names counts only if that folder points back to `root`.
 */
export function gitFolders(root: string): string[] {
  const own = join(root, ".git");
  const named = /^gitdir: *(.+)/.exec(smallFile(own))?.[1];
  if (!named) return existsSync(join(own, "HEAD")) && realPath(own) === own ? [own] : [];
  const folder = realPath(resolve(root, named));
  const from = (text: string): string => realPath(resolve(folder, text.trim()));
  if (from(smallFile(join(folder, "gitdir"))) === own) {
    const common = from(smallFile(join(folder, "commondir")));
    return isWithin(common, folder) ? [common, folder] : [];
  }
  const worktree = /^\s*worktree *= *(.+)/m.exec(smallFile(join(folder, "config")))?.[1];
  return worktree && from(worktree) === root ? [folder] : [];
}

/** Returns every folder from which git reads a config: those of the repository, its submodules and its worktrees. */
export function gitConfigFolders(common: string): string[] {
  const inside = (folder: string): string[] => {
    try {
      return readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
        entry.isDirectory() ? join(folder, entry.name) : [],
      );
    } catch {
      return [];
    }
  };
  const within = (folder: string): string[] =>
    existsSync(join(folder, "HEAD")) ? gitConfigFolders(folder) : inside(folder).flatMap(within);
  return [common, ...[...inside(join(common, "modules")), ...inside(join(common, "worktrees"))].flatMap(within)];
}

/** Returns the folder inside the workspace that `core.hooksPath` names, if there is one. */
export function customHooksFolders(root: string, common: string): string[] {
  const path = /^\s*hookspath *= *"?([^"\n]+)/im.exec(smallFile(join(common, "config")))?.[1];
  const folder = path && realPath(resolve(root, path.trim()));
  return folder && folder !== root && isWithin(root, folder) ? [folder] : [];
}

/** Whether a git setting is known not to name a program to run or a file to include. */
export function isHarmlessSetting(key: string, value = ""): boolean {
  const harmless =
    /^(user\.(name|email)|branch\..+\.(remote|pushremote|merge|rebase|description)|remote\..+\.(url|pushurl|fetch|push|prune|tagopt|promisor|partialclonefilter)|submodule\.(.+\.url|(.+\.)?active)|core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol|quotepath)|(commit|tag)\.gpgsign|pull\.(rebase|ff)|push\.(default|autosetupremote)|init\.defaultbranch|diff\.(algorithm|renames)|merge\.(conflictstyle|ff)|fetch\.prune|rebase\.auto\w+|rerere\.enabled|color\.[\w.]+|advice\.\w+)$/i;
  return harmless.test(key) && !/^-|::/.test(value);
}
