// Takes a snapshot of a file or a folder. It builds on the previous snapshot, so it visits only the paths that the
// watcher reported, and reads only the files whose inode, size or times have changed.
import { closeSync, openSync, readFileSync, type Stats } from "node:fs";
import { basename } from "node:path";
import { attempt } from "#cjh-core/toolkit";
import { MAX_CHUNK_BYTES, storeBytes, storeLargeFile } from "./contents.ts";
import { type Entry, entriesIn, entryOf, isGone, isUntouched, READ_FLAGS, statsOf, storeEntries } from "./entry.ts";
import { exceedsGeneratedLimits, GENERATED, isGeneratedFolder } from "./generated.ts";
import type { HardLinks } from "./hard-links.ts";
import { Ignores } from "./ignored.ts";
import type { Limits } from "./limits.ts";
import { inside, isGit, namesIn, onDisk, targetOf } from "./names.ts";
import { type Packs, packsOf, type Stored } from "./packs.ts";
import { isStoredFolder, summarise, Usage } from "./summary.ts";
import type { Dirty, WorkspaceWatcher } from "./watcher.ts";

/** A scan lets other work run after this long. */
const SLICE_MS = 2;

// The reasons, other than `GENERATED`, for which an entry is left out of a snapshot.
const UNREADABLE = "unreadable";
const TOO_MANY_ENTRIES = "past the limit on a snapshot's entries";
const CANNOT_LINK = "too large to copy, and cannot be linked";

export interface Snapshot {
  root: Entry | undefined;
  /** Why a path is left out, by path. */
  leftOut: Map<string, string>;
  entries: number;
}

export interface ScanOptions {
  packs: Packs;
  hardLinks: HardLinks;
  limits: Limits;
  /** Paths that are no part of the snapshot. */
  excluded: ReadonlySet<string>;
  /** The stored contents of large files, so that a file that is moved is not stored again. The scan adds to it. */
  storedByInode: Map<number, Stored>;
  /** With no watcher, every entry is visited. */
  watcher?: WorkspaceWatcher;
  /** The scanned folder is a repository's own, such as `.git`. */
  isGitFolder?: boolean;
  /** Lets other work run. It ends the scan by throwing. */
  pause(): Promise<unknown>;
}

/** What the folders above an entry say about it. */
interface Ancestry {
  /** The ignore rules in force, unless a folder above is ignored as a whole. */
  ignores: Ignores | "ignored" | undefined;
  inGeneratedFolder?: boolean;
  inGitFolder?: boolean;
  inGitObjects?: boolean;
}

const UNCHANGED: Dirty = new Map();

export async function scan(options: ScanOptions, path: string, previous?: Entry): Promise<Snapshot> {
  const { packs, limits, watcher, isGitFolder } = options;
  packs.refresh();
  const ancestry = { ignores: undefined, inGitFolder: isGitFolder };
  const root = await new Scanner(options).visit(path, previous, watcher?.takeDirty() ?? "all", ancestry);
  if (!isStoredFolder(root)) {
    if (root?.stored) packs.markUsed(packsOf(root.stored));
    return { root, leftOut: new Map(root?.leftOut ? [[path, root.leftOut]] : []), entries: 1 };
  }
  const { packs: used, leftOut, usage } = summarise(packs, limits, root);
  packs.markUsed(used);
  return {
    root,
    leftOut: new Map([...leftOut].map(([name, reason]) => [inside(path, name), reason])),
    entries: usage.entries,
  };
}

class Scanner {
  readonly #options: ScanOptions;
  readonly #usage = new Usage();
  #sliceEnd = performance.now() + SLICE_MS;

  constructor(options: ScanOptions) {
    this.#options = options;
  }

  /** Returns `previous` itself where nothing has changed, so that snapshots share their unchanged parts. */
  async visit(path: string, previous: Entry | undefined, dirty: Dirty, ancestry: Ancestry): Promise<Entry | undefined> {
    const stats = statsOf(path);
    if (!stats) return undefined;
    if (stats.isDirectory())
      return this.#visitFolder(path, stats, previous?.kind === "folder" ? previous : undefined, dirty, ancestry);
    if (previous && isUntouched(previous, stats) && this.#reuseFile(previous, ancestry)) return previous;
    const entry = entryOf(basename(path), stats);
    if (entry?.kind !== "link") return entry && this.#keepFile(path, entry, stats, previous, ancestry);
    const target = attempt(() => targetOf(path));
    return target === undefined ? undefined : { ...entry, target };
  }

  async #visitFolder(
    path: string,
    stats: Stats,
    previous: Entry | undefined,
    reported: Dirty,
    outer: Ancestry,
  ): Promise<Entry | undefined> {
    const { packs, limits, excluded, watcher } = this.#options;
    if (previous?.leftOut === GENERATED && previous.ino === stats.ino) return previous;
    const isUnchanged = previous !== undefined && isUntouched(previous, stats);
    const folder = isUnchanged && previous.stored ? previous : describeFolder(path, stats, previous, outer);
    const leaveOut = (leftOut: string): Entry =>
      isUnchanged && previous.leftOut === leftOut ? previous : { ...folder, stored: undefined, leftOut };
    if (folder.generated && exceedsGeneratedLimits(path, limits)) return leaveOut(GENERATED);

    // The previous listing may have been pruned or damaged. Then the folder is read afresh.
    const known = previous?.stored && attempt(() => entriesIn(packs, previous));
    const isListingUsable = known !== undefined && previous?.stored !== undefined && packs.isUsable(previous.stored);
    const dirty = isListingUsable ? reported : "all";
    if (dirty === "all") watcher?.watchFolder(path, stats);
    const ancestry = ancestryInside(path, folder, outer);
    const children: Entry[] = [];
    let names: string[];
    try {
      // A folder's own times move when a name comes or goes. They are read again, in case that was before the watch.
      const hasSameNames = isUnchanged && known && (!watcher || isUntouched(previous, statsOf(path) ?? stats));
      names = hasSameNames
        ? known.map(({ name }) => name)
        : namesIn(path).filter((name) => !excluded.has(inside(path, name)));
      // A folder can be listed without permission to enter it.
      statsOf(inside(path, "."));
    } catch (error) {
      return isGone(error) ? undefined : leaveOut(UNREADABLE);
    }
    const budget = this.#usage.budgetFor(0, folder.ignored === true, limits);
    if (budget.entries + names.length > limits.snapshotEntries) return leaveOut(TOO_MANY_ENTRIES);
    budget.entries += names.length;

    const knownByName = new Map(known?.map((entry) => [entry.name, entry]));
    for (const name of names) {
      const before = knownByName.get(name);
      const childDirty = dirty === "all" || !before ? "all" : dirty.get(name);
      if (before && childDirty === undefined && this.#reuseUnreported(before, ancestry)) {
        children.push(before);
        continue;
      }
      if (performance.now() > this.#sliceEnd) await this.#pause();
      const child = await this.visit(inside(path, name), before, childDirty ?? UNCHANGED, ancestry);
      if (child) children.push(child);
    }
    const hasSameChildren = known?.length === children.length && children.every((child, at) => child === known[at]);
    if (!hasSameChildren || !isListingUsable)
      return { ...folder, stored: storeEntries(packs, children, previous?.stored) };
    return folder === previous ? previous : { ...folder, stored: previous.stored };
  }

  /** Counts an entry for which the watcher reported nothing, and says whether it can stay in the snapshot unvisited. */
  #reuseUnreported(entry: Entry, ancestry: Ancestry): boolean {
    const { packs, limits } = this.#options;
    if (entry.leftOut) return true;
    if (!isStoredFolder(entry)) return !(entry.stored && entry.links) && this.#reuseFile(entry, ancestry);
    const summary = summarise(packs, limits, entry);
    if (summary.hasHardLinks || !packs.areUsable(summary.packs)) return false;
    this.#usage.add(summary.usage);
    return true;
  }

  /** Counts an unchanged file or link, and says whether the store still holds it. */
  #reuseFile({ stored, leftOut, size, ino }: Entry, { ignores }: Ancestry): boolean {
    const { packs, limits, storedByInode } = this.#options;
    if (!stored) return !leftOut;
    if (!packs.isUsable(stored)) return false;
    this.#usage.budgetFor(size, ignores === "ignored", limits).bytes += size;
    if (size > MAX_CHUNK_BYTES) storedByInode.set(ino, stored);
    return true;
  }

  /** Copies a new or changed file into the store, or links it there if it does not fit. */
  async #keepFile(
    path: string,
    entry: Entry,
    stats: Stats,
    previous: Entry | undefined,
    ancestry: Ancestry,
  ): Promise<Entry | undefined> {
    const { packs, limits } = this.#options;
    const budget = this.#usage.budgetFor(entry.size, ancestry.ignores === "ignored", limits);
    const fits =
      entry.size <= limits.fileBytes &&
      budget.bytes + entry.size <= limits.snapshotBytes &&
      (entry.size <= limits.sourceFileBytes || packs.written + entry.size <= limits.turnBytes);
    // Git never rewrites an object file, so a link to one is as good as a copy.
    const linkedObject = ancestry.inGitObjects && this.#linkFile(path, entry, stats);
    if (linkedObject) return linkedObject;
    const stored = fits ? await this.#copyFile(path, entry, previous) : undefined;
    if (stored) {
      budget.bytes += entry.size;
      return { ...entry, stored };
    }
    const linked = this.#linkFile(path, entry, stats);
    if (linked || !statsOf(path)) return linked;
    const leftOut = fits ? UNREADABLE : CANNOT_LINK;
    return previous?.leftOut === leftOut && isUntouched(previous, stats) ? previous : { ...entry, leftOut };
  }

  /** Returns undefined if the file cannot be opened. */
  async #copyFile(path: string, { size, ino }: Entry, previous: Entry | undefined): Promise<Stored | undefined> {
    const { packs, storedByInode } = this.#options;
    const file = attempt(() => openSync(onDisk(path), READ_FLAGS));
    if (file === undefined) return undefined;
    try {
      const earlier = previous?.kind === "file" ? previous.stored : undefined;
      if (size <= MAX_CHUNK_BYTES) return storeBytes(packs, readFileSync(file), earlier);
      const similar = earlier ?? storedByInode.get(ino);
      const stored = await storeLargeFile(packs, { file, length: size }, similar, () => this.#pause());
      storedByInode.set(ino, stored);
      return stored;
    } finally {
      closeSync(file);
    }
  }

  #linkFile(path: string, entry: Entry, stats: Stats): Entry | undefined {
    const linked = this.#options.hardLinks.add(path, stats);
    // Making the link moves the file's ctime. With the new one, the next scan finds the file untouched.
    return linked === undefined ? undefined : { ...entry, ctime: statsOf(path)?.ctimeMs ?? entry.ctime, linked };
  }

  async #pause(): Promise<void> {
    await this.#options.pause();
    this.#sliceEnd = performance.now() + SLICE_MS;
  }
}

function describeFolder(path: string, stats: Stats, previous: Entry | undefined, outer: Ancestry): Entry {
  const name = basename(path);
  const { ignores, inGeneratedFolder, inGitFolder } = outer;
  // Matching every folder against the ignore rules at every scan would cost as much as the scan.
  const isIgnored = previous?.stored
    ? previous.ignored === true
    : ignores === "ignored" || (ignores !== undefined && (isGit(name) || ignores.coversFolder(path, name)));
  const isGenerated = isIgnored && !inGeneratedFolder && !inGitFolder && isGeneratedFolder(path);
  return { ...(entryOf(name, stats) as Entry), ignored: isIgnored || undefined, generated: isGenerated || undefined };
}

function ancestryInside(path: string, { name, ignored, generated }: Entry, outer: Ancestry): Ancestry {
  return {
    ignores: ignored || outer.ignores === "ignored" ? "ignored" : new Ignores(path, outer.ignores),
    inGeneratedFolder: outer.inGeneratedFolder || generated,
    inGitFolder: outer.inGitFolder || isGit(name),
    inGitObjects: outer.inGitObjects || (outer.inGitFolder && name === "objects"),
  };
}
