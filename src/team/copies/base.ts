import { closeSync, openSync, readSync, type Stats, writeSync } from "node:fs";
import { statsOf } from "../../store/checkpoints/entry.ts";
import { isSame, kindOf, MAX_TEXT_BYTES, type Version, versionAt } from "./version.ts";

/** File times move in ticks, of up to two seconds where they have no fraction. */
const tickMs = (time: number): number => (time % 1000 === 0 ? 2000 : 20);

const stampOf = ({ ino, size, ctimeMs }: Stats): string => `${ino} ${size} ${ctimeMs}`;
/** Leaves out ctime, which changes when undo makes or removes a hard link to the workspace's file. */
const sourceStampOf = ({ ino, size, mtimeMs }: Stats): string => `${ino} ${size} ${mtimeMs}`;

interface Known {
  kind: Version["kind"];
  /** Of the file in the copy. */
  stamp: string;
  /** Its place in the pack, or the file in the workspace that holds the same. */
  content: { start: number; length: number } | { path: string; stamp: string };
}

/** What each file of a copy held when it was made. One file holds the contents: a second tree would double the time. */
export class Base {
  readonly #known = new Map<string, Known>();
  readonly #pack: number;
  #length = 0;
  #sealed = 0;

  constructor(pack: string) {
    this.#pack = openSync(pack, "wx+", 0o600);
  }

  get paths(): Iterable<string> {
    return this.#known.keys();
  }

  has(path: string): boolean {
    return this.#known.has(path);
  }

  /** `stats` are the copy's. Without them, the file is always compared. */
  set(path: string, version: Version | undefined, stats?: Stats): void {
    if (!version) return void this.#known.delete(path);
    const { kind, bytes } = version;
    const content = { start: this.#length, length: bytes.length };
    for (let done = 0; done < bytes.length; )
      done += writeSync(this.#pack, bytes, done, bytes.length - done, content.start + done);
    this.#length += bytes.length;
    this.#known.set(path, { kind, stamp: stats ? stampOf(stats) : "", content });
  }

  /** For a large or installed file, whose content is read from `source` in the workspace if it is ever needed. */
  setByReference(path: string, stats: Stats, source: string, sourceStats: Stats): void {
    const content = { path: source, stamp: sourceStampOf(sourceStats) };
    this.#known.set(path, { kind: kindOf(stats), stamp: stampOf(stats), content });
  }

  /** The copy is whole. What was written in this last tick could change again under the same stamp. */
  seal(): void {
    this.#sealed = Date.now();
  }

  isUntouched(path: string, stats: Stats): boolean {
    return this.#known.get(path)?.stamp === stampOf(stats) && stats.ctimeMs < this.#sealed - tickMs(stats.ctimeMs);
  }

  /** Whether the file at `at` is as the base has it. A large one that was touched is taken to differ. */
  holds(path: string, stats: Stats, at: string): boolean {
    if (stats.size > MAX_TEXT_BYTES) return this.#known.get(path)?.stamp === stampOf(stats);
    return isSame(this.get(path), versionAt(at, stats));
  }

  get(path: string): Version | undefined {
    const { kind, content } = this.#known.get(path) ?? {};
    if (!kind || !content) return undefined;
    if ("path" in content) {
      const stats = statsOf(content.path);
      if (stats && sourceStampOf(stats) === content.stamp) return versionAt(content.path, stats);
      return { kind, bytes: Buffer.alloc(0), isLost: true };
    }
    const bytes = Buffer.allocUnsafe(content.length);
    readSync(this.#pack, bytes, 0, bytes.length, content.start);
    return { kind, bytes };
  }

  close(): void {
    closeSync(this.#pack);
  }
}
