import { constants, lstatSync, readFileSync, type Stats } from "node:fs";
import { withFile } from "../../platform/descriptors.ts";
import { onDisk } from "./names.ts";
import type { Packs, Stored } from "./packs.ts";

/** A file, link or folder as a snapshot saw it. Never changed once made, so snapshots share what is the same. */
export interface Entry {
  name: string;
  kind: "file" | "link" | "folder";
  mode: number;
  size: number;
  ino: number;
  /** How many names a file has, if more than one. */
  links?: number;
  mtime: number;
  ctime: number;
  /** It was read so soon after a change that another could have come under the same times. */
  unsure?: true;
  /** A folder that git ignores, or one inside such. */
  ignored?: true;
  /** A file's bytes, or a folder's entries. */
  stored?: Stored;
  target?: string;
  /** Why its content is not kept. */
  leftOut?: string;
}

/** File times move in ticks: of a few milliseconds, or of up to two seconds where they have no fraction. */
const tickMs = (time: number): number => (time % 1000 === 0 ? 2000 : 20);

const kindOf = (stats: Stats): Entry["kind"] | undefined =>
  stats.isFile() ? "file" : stats.isDirectory() ? "folder" : stats.isSymbolicLink() ? "link" : undefined;

export function statsOf(path: string): Stats | undefined {
  try {
    return lstatSync(onDisk(path));
  } catch (error) {
    if (isGone(error)) return undefined;
    throw error;
  }
}

export function isGone(error: unknown): boolean {
  return ["ENOENT", "ENOTDIR"].includes((error as NodeJS.ErrnoException).code ?? "");
}

/** With no content yet. Sockets, pipes and devices have none. */
export function entryOf(name: string, stats: Stats): Entry | undefined {
  const { size, ino, mtimeMs: mtime, ctimeMs: ctime } = stats;
  const kind = kindOf(stats);
  const links = kind === "file" && stats.nlink > 1 ? stats.nlink : undefined;
  const unsure = Math.abs(Date.now() - ctime) < tickMs(ctime) || undefined;
  return kind && { name, kind, mode: stats.mode & 0o7777, size, ino, links, mtime, ctime, unsure };
}

/** No program can set ctime, so a rewrite that keeps the size and mtime is seen too. */
export function isUntouched(entry: Entry, stats: Stats): boolean {
  return (
    entry.ctime === stats.ctimeMs &&
    entry.mtime === stats.mtimeMs &&
    entry.size === stats.size &&
    entry.ino === stats.ino &&
    !entry.unsure
  );
}

/** Of the entries themselves: two folders are the same whatever they hold. Undefined is nothing there. */
export function isSame(one: Entry | undefined, other: Entry | undefined): boolean {
  if (!one || !other) return one === other;
  if (one.kind !== other.kind) return false;
  if (one.leftOut || other.leftOut) return one.ino === other.ino && one.ctime === other.ctime;
  if (one.kind === "link") return one.target === other.target;
  return one.mode === other.mode && (one.kind === "folder" || one.stored?.hash === other.stored?.hash);
}

/** Follows no link and waits on no pipe, should one have taken the file's place. */
export function bytesOf(path: string): Buffer {
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  return withFile(onDisk(path), flags, 0, (file) => readFileSync(file));
}

const listings = new WeakMap<Stored, readonly Entry[]>();

export function entriesIn(packs: Packs, folder: Entry | undefined): readonly Entry[] {
  if (folder?.kind !== "folder" || !folder.stored) return [];
  const entries: readonly Entry[] = listings.get(folder.stored) ?? JSON.parse(packs.get(folder.stored).toString());
  listings.set(folder.stored, entries);
  return entries;
}

export function storeEntries(packs: Packs, entries: readonly Entry[]): Stored {
  const stored = packs.put(Buffer.from(JSON.stringify(entries)));
  listings.set(stored, entries);
  return stored;
}
