import * as fs from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import type { Signal } from "#cjh-core";
import { withFile } from "../../platform/descriptors.ts";
import { bytesOf, isGone, statsOf } from "../../store/checkpoints/entry.ts";
import { isGit, namesIn, onDisk, targetOf } from "../../store/checkpoints/names.ts";
import { isWithin, moved, realPath } from "../../workspace/paths.ts";
import type { Base } from "./base.ts";
import { dependentsIn } from "./dependents.ts";
import { Ignored, isBuildOutput } from "./ignored.ts";
import { copyRepository, trackedThoughIgnored } from "./repository.ts";
import { foldersAbove, kindOf, LINK, MAX_TEXT_BYTES, under } from "./version.ts";

const SLICE_MS = 10;
const MAX = { entries: 500_000, bytes: 8 * 2 ** 30 };
/** All ignored folders together are copied up to this. */
const IGNORED = { entries: 2000, bytes: 64 * 2 ** 20 };
/** In a shared folder these are real folders, since they hold links into the workspace or scripts that name it. */
const SPINE = /(^|\/)(node_modules\/(@[^/]+|\.bin)|bin|lib(64)?(\/(python|pypy)[^/]*(\/site-packages)?)?)$/;
/** What a Python environment has the workspace's path written into. */
const NAMES_WORKSPACE = /\/(bin\/[^/]+|site-packages\/([^/]+\.(pth|egg-link)|__editable__[^/]+\.py))$/;

/** `shared` is an ignored folder of which only the top is real, and the rest links to the workspace's own. */
type Manner = "source" | "ignored" | "shared";

export interface Order {
  from: string;
  to: string;
  /** Left out: the config folder may lie in the workspace. */
  excluded: string;
  /** A sandbox holds commands, so a link to the workspace can only be read. */
  mayShare: boolean;
  signal: Signal;
}

/** Fills a new copy. */
export class Filling {
  /** Tracked though ignored, with the folders above them. */
  readonly tracked = new Set<string>();
  /** Ignored and large. */
  readonly shared: string[] = [];
  /** Build output that is too large, and what cannot be read. */
  readonly leftOut: string[] = [];
  /** The real paths outside the workspace that its links lead to. */
  readonly linked = new Set<string>();
  /** In a shared folder, but copied. */
  readonly #dependents = new Set<string>();
  readonly #order: Order;
  readonly #base: Base;
  readonly #ignored: Ignored;
  readonly #room = { ...IGNORED };
  readonly #total = { entries: 0, bytes: 0 };
  #sliceEnd = 0;

  constructor(order: Order, base: Base) {
    this.#order = order;
    this.#base = base;
    this.#ignored = new Ignored(order.from);
  }

  /** Of a file, by the workspace's own rules. */
  readonly wasIgnored = (path: string): boolean =>
    foldersAbove(path).some((folder) => this.#ignored.has(folder, true)) || this.#ignored.has(path, false);

  async folder(path = "", manner: Manner = "source"): Promise<void> {
    const { from, to, excluded, signal } = this.#order;
    const [source, target] = [under(from, path), under(to, path)];
    const names = namesIn(source);
    fs.mkdirSync(onDisk(target));
    if (names.includes(".git")) await this.#repository(path, manner);
    if (manner === "shared" && basename(path) === "node_modules")
      for (const name of dependentsIn(source, from)) this.#dependents.add(under(path, name));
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
    for (const file of (await listing).map((each) => under(path, each)))
      for (const each of [file, ...foldersAbove(file)]) this.tracked.add(each);
  }

  async #subfolder(path: string, outer: Manner): Promise<void> {
    const { from, mayShare } = this.#order;
    this.#count(0);
    if (outer === "shared") {
      // Tools make their caches again, where they can write them.
      if (/node_modules\/\.(cache|vite|vite-temp|vitest|tmp)$/.test(path)) return;
      if (this.#dependents.has(path)) return this.folder(path, "ignored");
      return SPINE.test(path) ? this.folder(path, "shared") : this.#link(path, under(from, path));
    }
    if (outer === "ignored" || this.tracked.has(path) || !this.#ignored.has(path, true))
      return this.folder(path, outer);
    if (this.#fits(under(from, path))) return this.folder(path, "ignored");
    if (isBuildOutput(path)) return void this.leftOut.push(path);
    if (mayShare) this.shared.push(path);
    return this.folder(path, mayShare ? "shared" : "ignored");
  }

  /** Takes an ignored folder's room, if there is that much left. */
  #fits(folder: string): boolean {
    let { entries, bytes } = this.#room;
    const waiting = [folder];
    for (const each of waiting) {
      const names = namesIn(each);
      entries -= names.length;
      if (entries < 0) return false;
      for (const path of names.map((name) => under(each, name))) {
        const stats = statsOf(path);
        if (stats?.isDirectory()) waiting.push(path);
        else bytes -= stats?.size ?? 0;
      }
      if (bytes < 0) return false;
    }
    Object.assign(this.#room, { entries, bytes });
    return true;
  }

  #file(path: string, stats: fs.Stats, manner: Manner): void {
    const { from, to, mayShare } = this.#order;
    const [source, target] = [under(from, path), onDisk(under(to, path))];
    const isLarge = stats.size > MAX_TEXT_BYTES;
    const mayNameIt = manner !== "source" && stats.size < 2 ** 16 && NAMES_WORKSPACE.test(path);
    const isBulk = (): boolean =>
      stats.size > IGNORED.bytes && !this.tracked.has(path) && this.#ignored.has(path, false);
    const isShared = manner === "shared" ? !mayNameIt && !path.endsWith("/pyvenv.cfg") : mayShare && isBulk();
    if (isShared) {
      if (manner !== "shared") this.shared.push(path);
      this.#link(path, source);
      return;
    }
    this.#count(stats.size);
    // Times are kept, so that a build knows what is out of date.
    const times = [stats.atimeMs / 1000, stats.mtimeMs / 1000] as const;
    if (isLarge) {
      fs.copyFileSync(onDisk(source), target, fs.constants.COPYFILE_FICLONE);
      fs.utimesSync(target, ...times);
      this.#base.setLarge(path, fs.lstatSync(target), source, stats);
      return;
    }
    const read = bytesOf(source);
    const bytes = mayNameIt && !read.includes(0) ? renamed(read, from, to) : read;
    withFile(target, "wx", stats.mode & 0o777, (file) => {
      fs.writeFileSync(file, bytes);
      fs.futimesSync(file, ...times);
      this.#base.set(path, { kind: kindOf(stats), bytes }, fs.fstatSync(file));
    });
  }

  /** A link's target in the copy: one that led into the workspace leads into the copy, and any other where it did. */
  #aimed(path: string): string {
    const { from, to } = this.#order;
    const link = under(from, path);
    const target = targetOf(link);
    const isPlain = !isAbsolute(target) && !/^\.\.(\/|$)/.test(join(dirname(path), target));
    if (isPlain || `${link}${target}`.includes("\0")) return target;
    const named = resolve(dirname(link), target);
    return moved(isWithin(from, named) ? named : this.#inWorkspace(named), from, to);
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

  #link(path: string, target: string): void {
    const link = onDisk(under(this.#order.to, path));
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

function renamed(bytes: Buffer, from: string, to: string): Buffer {
  const [old = "", now = ""] = [from, to].map((path) => Buffer.from(path).toString("latin1"));
  const whole = new RegExp(`${RegExp.escape(old)}(?![\\w.-])`, "g");
  return Buffer.from(
    bytes.toString("latin1").replace(whole, () => now),
    "latin1",
  );
}
