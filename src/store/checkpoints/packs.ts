import { closeSync, existsSync, readdirSync, readSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CjhError } from "#cjh-core";
import { withFile } from "../../platform/descriptors.ts";
import { openPrivate } from "../private-files.ts";

const PACK_BYTES = 8 * 1024 * 1024;

/** Where some bytes are kept. */
export interface Stored {
  hash: string;
  pack: string;
  offset: number;
  length: number;
}

export const hashOf = (bytes: Uint8Array | string): string => Bun.SHA256.hash(bytes, "base64url");

/** Sorts by age, and is no other process's. */
let last = { time: 0, count: 0 };

/** One process's ids sort in the order of their making, even within a millisecond. */
export function newId(): string {
  const time = Date.now();
  last = { time, count: time === last.time ? last.count + 1 : 0 };
  return `${time.toString(36)}-${last.count.toString(36).padStart(3, "0")}${Math.random().toString(36).slice(2, 8)}`;
}

/**
 * Contents, one after another in a few large files. A pack has one writer and is never rewritten, so processes need no
 * lock. Any pack may be deleted at any time: the next snapshot stores again what it held.
 */
export class Packs {
  /** Bytes stored since `beginTurn`. */
  written = 0;
  readonly #folder: string;
  readonly #ageMs: number;
  /** Those that a new snapshot may build on, and whether this turn has marked them as used. */
  #usable = new Map<string, boolean>();
  #open: { pack: string; fd: number; size: number } | undefined;

  constructor(folder: string, ageMs: number) {
    this.#folder = folder;
    this.#ageMs = ageMs;
  }

  beginTurn(): void {
    this.close();
    for (const pack of this.#usable.keys()) this.#usable.set(pack, false);
    this.written = 0;
  }

  /** Looks at what is there now. An old pack is given up, or one file that never changes would keep all of it. */
  survey(): void {
    const present = existsSync(this.#folder) ? readdirSync(this.#folder) : [];
    const young = present.filter((pack) => Number.parseInt(pack, 36) > Date.now() - this.#ageMs);
    this.#usable = new Map(young.map((pack) => [pack, this.#usable.get(pack) ?? false]));
    if (this.#open && !this.#usable.has(this.#open.pack)) this.close();
  }

  /** Whether a new snapshot may point to `stored`. If so, its pack is the last to be pruned. */
  reuse({ pack }: Stored): boolean {
    const marked = this.#usable.get(pack);
    if (marked !== false) return marked === true;
    try {
      utimesSync(join(this.#folder, pack), new Date(), new Date());
    } catch {
      return false;
    }
    this.#usable.set(pack, true);
    return true;
  }

  /** Stores `bytes`, unless `known` holds the same. */
  put(bytes: Uint8Array, known?: Stored): Stored {
    const hash = hashOf(bytes);
    if (known?.hash === hash && this.reuse(known)) return known;
    if (this.#open && this.#open.size >= PACK_BYTES) this.close();
    this.#open ??= this.#start();
    const { pack, fd, size: offset } = this.#open;
    try {
      writeFileSync(fd, bytes);
    } catch (error) {
      // Where it ends is no longer known.
      this.close();
      throw error;
    }
    this.#open.size += bytes.length;
    this.written += bytes.length;
    return { hash, pack, offset, length: bytes.length };
  }

  get({ hash, pack, offset, length }: Stored): Buffer {
    const path = join(this.#folder, pack);
    if (!existsSync(path)) throw new CjhError("storage", "its snapshot is no longer stored");
    const bytes = Buffer.allocUnsafe(length);
    withFile(path, "r", 0, (file) => readSync(file, bytes, 0, length, offset));
    if (hashOf(bytes) !== hash) throw new CjhError("storage", "its snapshot is damaged");
    return bytes;
  }

  close(): void {
    if (this.#open) closeSync(this.#open.fd);
    this.#open = undefined;
  }

  #start(): { pack: string; fd: number; size: number } {
    const pack = newId();
    const fd = openPrivate(join(this.#folder, pack), "a");
    this.#usable.set(pack, true);
    return { pack, fd, size: 0 };
  }
}
