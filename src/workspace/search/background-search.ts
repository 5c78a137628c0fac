import { FileFinder } from "./file-finder.ts";

/** The search yields to the event loop this often. */
const SLICE_MS = 2;
/** A repeated search starts once no call has run for this long. */
const QUIET_MS = 250;
/** Repeated searches may use at most 1/20 of the time. */
const SEARCH_TIME_RATIO = 20;

interface Listener {
  isWanted(name: string): boolean;
  /** Receives the files found in one folder. They may include files that only another listener wants. */
  onFound(paths: readonly string[]): void;
}

/** Searches the workspace for files by name: first while the model thinks, and again in pauses between calls. */
export class BackgroundSearch {
  readonly #root: string | undefined;
  readonly #listeners: Listener[] = [];
  readonly #finder = new FileFinder((name) => this.#listeners.some(({ isWanted }) => isWanted(name)));
  /** The search that is under way, with the time that it has taken so far. */
  #search: { folders: Iterator<string[]>; ms: number } | undefined;
  #lastSearch: { endedAt: number; ms: number } | undefined;
  #timer: Timer | undefined;

  constructor(root: string | undefined) {
    this.#root = root;
    this.#searchLater(0);
  }

  /** This must be called before the first search begins, which is on the next turn of the event loop. */
  addListener(listener: Listener): void {
    this.#listeners.push(listener);
  }

  /** Whether another search now would stay within the time budget. */
  get isDue(): boolean {
    return this.#msUntilDue() <= 0;
  }

  /** Lists the wanted files directly inside `folder`. */
  filesIn(folder: string): string[] {
    return this.#finder.filesIn(folder);
  }

  /** Completes the first search, after which the listeners know every file that the workspace had. */
  finishFirst(): void {
    if (!this.#lastSearch) this.#continueSearch(Infinity);
  }

  searchNow(): void {
    this.#search = undefined;
    this.#continueSearch(Infinity);
  }

  pause(): void {
    clearTimeout(this.#timer);
  }

  resume(): void {
    this.#searchLater(this.#search ? 0 : Math.max(QUIET_MS, this.#msUntilDue()));
  }

  #msUntilDue(): number {
    const { endedAt = 0, ms = 0 } = this.#lastSearch ?? {};
    return endedAt + ms * SEARCH_TIME_RATIO - performance.now();
  }

  #searchLater(delayMs: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#continueSearch(SLICE_MS) || this.#searchLater(0), delayMs).unref();
  }

  /** Searches for at most `ms`, and returns whether the search has ended. */
  #continueSearch(ms: number): boolean {
    const startedAt = performance.now();
    this.#search ??= { folders: this.#root ? this.#finder.walk(this.#root) : [].values(), ms: 0 };
    const search = this.#search;
    let next = search.folders.next();
    for (; !next.done; next = search.folders.next()) {
      for (const { onFound } of this.#listeners) onFound(next.value);
      if (performance.now() - startedAt > ms) break;
    }
    const now = performance.now();
    search.ms += now - startedAt;
    if (!next.done) return false;
    this.#search = undefined;
    this.#lastSearch = { endedAt: now, ms: search.ms };
    return true;
  }
}
