import { type Entry, entriesIn, isSame } from "./entry.ts";
import type { Direction, Turn } from "./journal.ts";
import { inside } from "./names.ts";
import type { Packs } from "./packs.ts";

/** One path, from one state to another. Undefined is nothing there. */
export interface Change {
  path: string;
  from: Entry | undefined;
  to: Entry | undefined;
  /** It was seen only after someone else had changed it too. */
  overtaken?: boolean;
  /** The user changed it between two calls, and only what came after that counts. */
  partial?: boolean;
}

/** What undoing or redoing a turn comes to, each folder before what it holds. */
export function changesOf(packs: Packs, turn: Turn, direction: Direction): Change[] {
  const made = new Map<string, Change>();
  const compare = (path: string, from: Entry | undefined, to: Entry | undefined, until: number): void => {
    if (!isSame(from, to)) {
      const earlier = made.get(path);
      const overtaken = to !== undefined && to.kind !== "folder" && to.ctime > until;
      // Calls that overlap see the same change twice.
      const follows = earlier && (isSame(earlier.to, from) || isSame(earlier.to, to));
      made.set(path, follows ? { ...earlier, to, overtaken } : { path, from, to, overtaken, partial: !!earlier });
    }
    if (from?.leftOut || to?.leftOut || from?.stored?.hash === to?.stored?.hash) return;
    const old = new Map(entriesIn(packs, from).map((entry) => [entry.name, entry]));
    for (const entry of entriesIn(packs, to)) {
      compare(inside(path, entry.name), old.get(entry.name), entry, until);
      old.delete(entry.name);
    }
    for (const entry of old.values()) compare(inside(path, entry.name), entry, undefined, until);
  };
  for (const { path, before, after, done, until = Infinity } of turn.steps)
    if (done) compare(path, before, after, until);
  return [...made.values()]
    .filter(({ from, to }) => !isSame(from, to))
    .map((change) => (direction === "redo" ? change : { ...change, from: change.to, to: change.from }))
    .sort((one, other) => (one.path < other.path ? -1 : 1));
}
