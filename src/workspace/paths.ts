import { existsSync, lstatSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { attempt } from "#cjh-core/toolkit";
import { comparable, oddityOf, slashed, understood } from "../platform/path-style.ts";
import type { TempFiles } from "./temp/temp-files.ts";

/** Where a session works. Both paths are real. */
export interface Place {
  /** Relative paths count from here. */
  cwd: string;
  /** The repository's root, or else the working folder. There is none in the home folder or above it. */
  root: string | undefined;
  /** Where `root` is a worker's copy: the workspace that it was made from, which nothing here may change. */
  original?: string;
  /** And what the links in that lead to, outside it. */
  linked?: readonly string[];
  /** The session's own temp files. Windows has none, since it has no sandbox. */
  temp?: TempFiles;
  /** Variables that a worker's commands get. */
  variables?: Readonly<Record<string, string>>;
  /**
   * Set where a worker's copy has mounts of its own. It returns the start of a command line whose program sees them,
   * and starts in `cwd` if that is given.
   */
  enterMounts?(cwd?: string): string[];
}

const MAX_LINKS = 40;

export function findPlace(folder: string): Place {
  const cwd = realpathSync.native(folder);
  const home = realPath(homedir());
  const candidates = ancestorsOf(cwd).filter((dir) => !isWithin(dir, home));
  return { cwd, root: candidates.find((dir) => existsSync(join(dir, ".git"))) ?? candidates[0] };
}

/** `path` itself first, the file system's root last. */
export function ancestorsOf(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [path] : [path, ...ancestorsOf(parent)];
}

export function isWithin(folder: string, path: string): boolean {
  const [outer, inner] = [comparable(folder), comparable(path)];
  return inner === outer || inner.startsWith(outer.endsWith("/") ? outer : `${outer}/`);
}

/** Where `path` is once the folder `from` is at `to`. One outside that folder stays. */
export function moved(path: string, from: string | undefined, to: string | undefined): string {
  return from !== undefined && to !== undefined && isWithin(from, path) ? to + path.slice(from.length) : path;
}

/** A path as a model or a user typed it, made absolute. Links are not followed, but /tmp is the session's own. */
export function absolutePath({ cwd, temp }: Place, path: string): string {
  const absolute = resolve(cwd, understood(path));
  const oddity = oddityOf(absolute, cwd);
  if (oddity) throw new Error(oddity);
  return temp?.locate(absolute) ?? absolute;
}

/** The shortest form that `absolutePath` takes back to `path`. */
export function displayPath({ cwd, root, temp }: Place, path: string): string {
  return slashed(isWithin(root ?? cwd, path) ? relative(cwd, path) || "." : (temp?.display(path) ?? path));
}

/** Where an absolute path really leads, also when its end, or the end of a link in it, does not exist yet. */
export function realPath(path: string, links = 0): string {
  try {
    return realpathSync.native(path);
  } catch {
    if (dirname(path) === path) return path;
  }
  const parent = realPath(dirname(path), links);
  const entry = join(parent, basename(path));
  const target = linkTarget(entry);
  if (target === undefined) return entry;
  if (links >= MAX_LINKS) throw new Error(`${path} is a loop of links.`);
  // Not joined: that would fold a `..` in the target before the links in front of it are followed.
  return realPath(isAbsolute(target) ? target : parent + sep + target, links + 1);
}

function linkTarget(path: string): string | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined;
  } catch {
    return undefined;
  }
}

export function workspaceOf(folder: string): string {
  const { root, cwd } = findPlace(folder);
  return root ?? cwd;
}

/** It follows links, and is false for a path that cannot be examined. */
export const isFolder = (path: string): boolean => attempt(() => statSync(path).isDirectory()) === true;
