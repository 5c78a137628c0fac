import { existsSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gitFolders, isHarmlessSetting, smallFile } from "../git-folders.ts";

/**
 * A command can write git's settings where it must record a remote, or where the repository is new. This returns the
 * function that sets aside whatever it then put there that would run as the user, and names it. Unless the settings
 * were `open` to it, a change is the user's own.
 */
export function watchGit(root: string): (open: boolean) => string[] {
  const folderOf = (): string => gitFolders(root)[0] ?? join(root, ".git");
  const before = folderOf();
  const config = smallFile(join(before, "config"));
  const known = new Set(steering(before));
  return (open) => {
    const folder = folderOf();
    const isExposed = open || config === "";
    const planted = steering(folder).filter((path) => !known.has(path) && (isExposed || !path.includes("/hooks/")));
    const path = join(folder, "config");
    const now = isExposed ? smallFile(path) : config;
    const old = new Set(settingsIn(config));
    const isRisky =
      now !== config && (now === "" || settingsIn(now).some((line) => !old.has(line) && !isHarmless(line)));
    if (isRisky && existsSync(path)) planted.push(path);
    for (const each of planted) renameSync(each, `${each}.refused`);
    if (planted.includes(path)) writeFileSync(path, config, { flag: "wx" });
    return planted;
  };
}

function steering(folder: string): string[] {
  const hooks = join(folder, "hooks");
  const active = existsSync(hooks) ? readdirSync(hooks).filter((name) => !name.includes(".")) : [];
  return [
    join(folder, "commondir"),
    join(folder, "config.worktree"),
    ...active.map((name) => join(hooks, name)),
  ].filter(existsSync);
}

/** Each line as `section.key=value`. One that is not in the plain form that git writes stays as it is, and is no known setting. */
function settingsIn(config: string): string[] {
  let section = "";
  return config.split("\n").flatMap((line) => {
    const [, name, sub] = /^\[([\w-]+)(?: "([^"\\]*)")?\]$/.exec(line) ?? [];
    if (name) section = sub === undefined ? name : `${name}.${sub}`;
    const [, key, value] = /^\s*([\w-]+) = ([^\\]*)$/.exec(line) ?? [];
    return name || !line.trim() ? [] : key ? `${section}.${key}\0${value}` : `?${section}\0${line}`;
  });
}

function isHarmless(setting: string): boolean {
  const [key = "", value = ""] = setting.split("\0");
  return isHarmlessSetting(key, value.replaceAll('"', ""));
}
