import * as fs from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import type { Signal } from "#cjh-core";
import { attempt } from "#cjh-core/toolkit";
import { withFile } from "../../platform/descriptors.ts";
import { bytesOf, isGone, statsOf } from "../../store/checkpoints/entry.ts";
import { isGit, namesIn, onDisk, targetOf } from "../../store/checkpoints/names.ts";
import { isWithin, realPath, rebasePath } from "../../workspace/paths.ts";
import type { Base } from "./base.ts";
import { Ignored } from "./ignored.ts";
import type { Layer } from "./overlays.ts";
import { copyRepository, trackedThoughIgnored } from "./repository.ts";
import { foldersAbove, kindOf, LINK, MAX_TEXT_BYTES, under } from "./version.ts";

const SLICE_MS = 10;
const MAX = { entries: 500_000, bytes: 8 * 2 ** 30 };
/** Ignored folders are copied like source up to this in all. The others are large. */
const IGNORED = { entries: 2000, bytes: 64 * 2 ** 20 };
/** A folder this small is never large, because it is copied about as fast as it is mounted. */
const TINY = { entries: 100, bytes: 4 * 2 ** 20 };
/** Large ignored files, and large folders where there are no overlays, are copied up to this in all. */
const LARGE = { entries: 300_000, bytes: 4 * 2 ** 30 };
/** The folders of installed packages that hold links into the workspace, or scripts that name it. */
const MAY_NAME_WORKSPACE =
  /(^|\/)(node_modules\/(@[^/]+|\.bin)|bin|lib(64)?(\/(python|pypy)[^/]*(\/site-packages)?)?)$/;
/** What a Python environment has the workspace's path written into. */
const NAMES_WORKSPACE = /\/(bin\/[^/]+|site-packages\/([^/]+\.(pth|egg-link)|__editable__[^/]+\.py))$/;

type Manner = "source" | "ignored" | "large";

interface Size {
  entries: number;
  bytes: number;
}

export interface Order {
  from: string;
  to: string;
  /** Left out: the config folder may lie in the workspace. */
  excluded: string;
  /** A sandbox holds commands, so a link to the workspace can only be read. */
  isSandboxed: boolean;
  signal: Signal;
}

/** Fills a new copy. */
export class Filling {
  /** Tracked though ignored, with the folders above them. */
  readonly tracked = new Set<string>();
  /** The folders that were given a repository, the outermost first. */
  readonly repositories = new Set<string>();
  /** The large ignored folders. `copyWorkspace` leaves them empty. */
  readonly large: string[] = [];
  /** Too large to copy, and so linked to the workspace's own. */
  readonly readOnly: string[] = [];
  /** Too large where there is no sandbox, or unreadable. */
  readonly leftOut: string[] = [];
  /** The real paths outside the workspace that its links lead to. */
  readonly linked = new Set<string>();
  readonly #order: Order;
  readonly #base: Base;
  readonly #ignored: Ignored;
  readonly #ignoredRoom = { ...IGNORED };
  readonly #largeRoom = { ...LARGE };
  readonly #total = { entries: 0, bytes: 0 };
  #sliceEnd = 0;

  constructor(order: Order, base: Base) {
    this.#order = order;
    this.#base = base;
    this.#ignored = new Ignored(order.from);
  }

  /** Of a file, by the workspace's own rules. */
  readonly wasIgnored = (path: string): boolean => this.#ignored.coversFile(path);

  copyWorkspace(): Promise<void> {
    return this.#folder("", "source");
  }

  /** For where the large folders cannot be mounted as overlays. */
  async copyLargeFolders(): Promise<void> {
    const { from, to } = this.#order;
    for (const path of this.large) {
      fs.rmdirSync(onDisk(under(to, path)));
      if (takeRoom(under(from, path), this.#largeRoom)) await this.#folder(path, "large");
      else this.#linkOrLeaveOut(path);
    }
  }

  /** Fills an overlay's upper layer with the links and scripts that must name the copy where they name the workspace. */
  prepareLayer({ path, upper }: Layer): void {
    const { from, to } = this.#order;
    const visit = (folder: string): void => {
      fs.mkdirSync(onDisk(upper + folder.slice(path.length)));
      for (const inner of (attempt(() => namesIn(under(from, folder))) ?? []).map((name) => under(folder, name))) {
        const [source, target] = [under(from, inner), upper + inner.slice(path.length)];
        const stats = statsOf(source);
        if (stats?.isDirectory() && MAY_NAME_WORKSPACE.test(inner)) visit(inner);
        else if (stats?.isSymbolicLink()) {
          const aimed = this.#aimed(inner);
          if (aimed !== targetOf(source)) this.#link(inner, aimed, target);
        } else if (stats?.isFile() && mayNameWorkspace(inner, stats)) {
          const bytes = attempt(() => bytesOf(source));
          if (bytes?.includes(from)) this.#write(inner, renamed(bytes, from, to), stats, target);
        }
      }
    };
    visit(path);
  }

  async #folder(path: string, manner: Manner): Promise<void> {
    const { from, to, excluded, signal } = this.#order;
    const [source, target] = [under(from, path), under(to, path)];
    const names = namesIn(source);
    fs.mkdirSync(onDisk(target));
    if (names.includes(".git")) await this.#repository(path, manner);
    for (const name of names) {
      if (isGit(name) || under(source, name) === excluded) continue;
      if (performance.now() > this.#sliceEnd) {
        await new Promise(setImmediate);
        if (signal.aborted) throw signal.reason;
        this.#sliceEnd = performance.now() + SLICE_MS;
      }
      const inner = under(path, name);
      try {
        const stats = fs.lstatSync(onDisk(under(source, name)));
        if (stats.isDirectory()) await this.#subfolder(inner, manner);
        else if (stats.isSymbolicLink()) this.#link(inner, this.#aimed(inner));
        else if (stats.isFile()) this.#file(inner, stats, manner);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === "EACCES") this.leftOut.push(inner);
        else if (!isGone(error)) throw error;
      }
    }
  }

  async #repository(path: string, manner: Manner): Promise<void> {
    const { from, to } = this.#order;
    const listing = manner === "source" ? trackedThoughIgnored(under(from, path), from) : [];
    copyRepository(under(from, path), under(to, path));
    if (statsOf(under(under(to, path), ".git"))) this.repositories.add(path);
    for (const file of (await listing).map((each) => under(path, each)))
      for (const each of [file, ...foldersAbove(file)]) this.tracked.add(each);
  }

  async #subfolder(path: string, outer: Manner): Promise<void> {
    const { from, to } = this.#order;
    this.#count(0);
    if (outer !== "source" || this.tracked.has(path) || !this.#ignored.has(path, true))
      return this.#folder(path, outer);
    const source = under(from, path);
    // An overlay would show the config folder, and its flags take only names that are UTF-8.
    const mustCopy = isWithin(source, this.#order.excluded) || path.includes("\0");
    if (mustCopy || takeRoom(source, this.#ignoredRoom) || takeRoom(source, { ...TINY }))
      return this.#folder(path, "ignored");
    fs.mkdirSync(under(to, path));
    this.large.push(path);
  }

  #file(path: string, stats: fs.Stats, manner: Manner): void {
    const { from, to } = this.#order;
    const [source, target] = [under(from, path), under(to, path)];
    if (manner === "source" && stats.size > IGNORED.bytes && !this.tracked.has(path) && this.wasIgnored(path)) {
      if (stats.size > this.#largeRoom.bytes) {
        this.#linkOrLeaveOut(path);
        return;
      }
      this.#largeRoom.bytes -= stats.size;
    }
    this.#count(stats.size);
    if (manner !== "source" && mayNameWorkspace(path, stats)) {
      this.#write(path, renamed(bytesOf(source), from, to), stats, target);
    } else if (manner !== "large" && stats.size <= MAX_TEXT_BYTES) {
      this.#write(path, bytesOf(source), stats, target);
    } else {
      fs.copyFileSync(onDisk(source), onDisk(target), fs.constants.COPYFILE_FICLONE);
      fs.utimesSync(onDisk(target), ...timesOf(stats));
      this.#base.setByReference(path, fs.lstatSync(onDisk(target)), source, stats);
    }
  }

  #write(path: string, bytes: Buffer, stats: fs.Stats, target: string): void {
    withFile(onDisk(target), "wx", stats.mode & 0o777, (file) => {
      fs.writeFileSync(file, bytes);
      fs.futimesSync(file, ...timesOf(stats));
      this.#base.set(path, { kind: kindOf(stats), bytes }, fs.fstatSync(file));
    });
  }

  #linkOrLeaveOut(path: string): void {
    const { from, isSandboxed } = this.#order;
    if (isSandboxed) this.#link(path, under(from, path));
    (isSandboxed ? this.readOnly : this.leftOut).push(path);
  }

  /** A link's target in the copy: one that led into the workspace leads into the copy, and any other where it did. */
  #aimed(path: string): string {
    const { from, to } = this.#order;
    const link = under(from, path);
    const target = targetOf(link);
    const isPlain = !isAbsolute(target) && !/^\.\.(\/|$)/.test(join(dirname(path), target));
    if (isPlain || `${link}${target}`.includes("\0")) return target;
    const named = resolve(dirname(link), target);
    return rebasePath(isWithin(from, named) ? named : this.#inWorkspace(named), from, to);
  }

  #inWorkspace(path: string): string {
    try {
      const real = realPath(path);
      if (isWithin(this.#order.from, real)) return real;
      this.linked.add(real);
      return path;
    } catch {
      // A loop of links leads nowhere.
      return path;
    }
  }

  #link(path: string, target: string, location = under(this.#order.to, path)): void {
    const link = onDisk(location);
    this.#count(0);
    fs.symlinkSync(onDisk(target), link);
    this.#base.set(path, { kind: LINK, bytes: Buffer.from(target) }, fs.lstatSync(link));
  }

  #count(bytes: number): void {
    this.#total.bytes += bytes;
    if (++this.#total.entries > MAX.entries || this.#total.bytes > MAX.bytes)
      throw new Error("it holds over 500,000 files or 8 GiB. Put what is not source in .gitignore");
  }
}

export const isCopyable = (folder: string): boolean => takeRoom(folder, { ...LARGE });

/** Takes the size of `folder` out of `room`, if that much is left. */
function takeRoom(folder: string, room: Size): boolean {
  let { entries, bytes } = room;
  const waiting = [folder];
  for (const each of waiting) {
    const names = attempt(() => namesIn(each)) ?? [];
    entries -= names.length;
    if (entries < 0) return false;
    for (const path of names.map((name) => under(each, name))) {
      const stats = statsOf(path);
      if (stats?.isDirectory()) waiting.push(path);
      else bytes -= stats?.size ?? 0;
    }
    if (bytes < 0) return false;
  }
  Object.assign(room, { entries, bytes });
  return true;
}

/** Times are kept, so that a build knows what is out of date. */
const timesOf = ({ atimeMs, mtimeMs }: fs.Stats): [number, number] => [atimeMs / 1000, mtimeMs / 1000];

const mayNameWorkspace = (path: string, { size }: fs.Stats): boolean => size < 2 ** 16 && NAMES_WORKSPACE.test(path);

function renamed(bytes: Buffer, from: string, to: string): Buffer {
  if (bytes.includes(0)) return bytes;
  const [old = "", now = ""] = [from, to].map((path) => Buffer.from(path).toString("latin1"));
  const whole = new RegExp(`${RegExp.escape(old)}(?![\\w.-])`, "g");
  return Buffer.from(
    bytes.toString("latin1").replace(whole, () => now),
    "latin1",
  );
}
