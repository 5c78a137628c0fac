// Tracks what each file in the workspace must contain, given the calls that were sent and their results.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";

/** What one call should leave in one file. An undefined `after` means that the file is deleted. */
export interface FileChange {
  path: string;
  after: string | undefined;
}

export class FileOracle {
  readonly #folder: string;
  readonly #texts = new Map<string, string | undefined>();
  /** The changes not yet checked, by call ID. A reply changes each file at most once. */
  readonly #pending = new Map<string, FileChange & { isDone?: boolean }>();

  constructor(folder: string, texts: Record<string, string>) {
    this.#folder = folder;
    for (const [path, text] of Object.entries(texts)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), text);
      this.#texts.set(path, text);
    }
  }

  textOf(path: string): string | undefined {
    return this.#texts.get(path);
  }

  expect(callId: string, effect: FileChange): void {
    if (!this.#texts.has(effect.path)) this.#texts.set(effect.path, undefined);
    this.#pending.set(callId, { ...effect });
  }

  /** Records that cjh reported the call as successful. Returns whether the call changes a file. */
  recordSuccess(callId: string): boolean {
    const effect = this.#pending.get(callId);
    if (effect) effect.isDone = true;
    return effect !== undefined;
  }

  /** Call this only while no tool runs. An unfinished call may or may not have changed its file, but never in part. */
  checkPending(): void {
    for (const [id, { path, after, isDone }] of this.#pending) {
      const now = this.#read(path);
      if (now === after) this.#texts.set(path, after);
      else if (now !== this.#texts.get(path))
        throw new Error(`${path} is half written by ${id}: ${now?.length} characters of ${after?.length}.`);
      else if (isDone) throw new Error(`The change to ${path} by ${id} is lost.`);
    }
    this.#pending.clear();
  }

  checkAll(): void {
    this.checkPending();
    for (const [path, text] of this.#texts)
      if (this.#read(path) !== text) throw new Error(`${path} was changed by no call that should have run.`);
  }

  /** The files that no call asked for. */
  strayFiles(): string[] {
    return readdirSync(this.#folder, { recursive: true, withFileTypes: true })
      .filter((entry) => !entry.isDirectory())
      .map(({ parentPath, name }) => relative(this.#folder, join(parentPath, name)))
      .filter((path) => !path.startsWith(".git/") && !this.#texts.has(path));
  }

  #read(path: string): string | undefined {
    const full = join(this.#folder, path);
    return existsSync(full) ? readFileSync(full, "utf8") : undefined;
  }
}
