import { join } from "node:path";
import { few, messageOf } from "#cjh-core/toolkit";
import { slashed } from "../../platform/path-style.ts";
import { type Change, doubtsOf } from "./changes.ts";
import type { Checkpoints } from "./checkpoints.ts";
import { isSame } from "./entry.ts";
import { rescue } from "./git/rescue.ts";
import type { Turn } from "./journal.ts";
import { isFolder } from "./judge.ts";
import type { Kept } from "./kept.ts";

const DAY_MS = 24 * 60 * 60 * 1000;

/** What an undo hands to the user, since it may not put it back itself. */
interface Salvage {
  /** For the preview. */
  lines: string[];
  /** Resolves to where it all is. */
  apply(kept: Kept): Promise<string[]>;
}

const quoted = (path: string): string => `'${slashed(path).replaceAll("'", `'\\''`)}'`;

export function salvageOf(
  store: Checkpoints,
  turn: Turn,
  undone: readonly Change[],
  named: (path: string) => string,
): Salvage {
  const restored = new Map(undone.map((change) => [change.path, change]));
  const doubts = doubtsOf(store.packs, turn).filter(
    ({ path, from, to }) => !isFolder(from ?? to) && !(restored.has(path) && isSame(restored.get(path)?.to, from)),
  );
  const { losses = [] } = turn;
  const names = doubts.map(({ path }) => named(path));
  const lines = [
    ...(names.length > 0
      ? [`Changed between calls, by a background job or by you, and left so: ${few(names, 20)}.`]
      : []),
    ...losses.map(({ what }) => `The turn removed ${what}. Undo gives you a copy, and a command that puts it back.`),
  ];
  const apply = async (kept: Kept): Promise<string[]> => {
    const displaced = kept.count;
    const notes: string[] = [];
    for (const { path, from } of doubts) {
      try {
        if (from?.stored) kept.write(path, store.packs.get(from.stored));
      } catch (error) {
        notes.push(`The earlier ${named(path)} cannot be kept: ${messageOf(error)}.`);
      }
    }
    const days = `for up to ${store.limits.ageMs / DAY_MS} days`;
    if (kept.count > displaced)
      notes.push(`What was changed between calls is, as it was before, kept in ${kept.earlier} ${days}.`);
    if (displaced > 0) notes.push(`The files that undo deleted or replaced are kept in ${kept.folder} ${days}.`);
    kept.close();
    // The latest first, since what one has put back the next leaves alone.
    for (const [index, { what, state }] of [...losses.entries()].reverse()) {
      const copy = join(kept.folder, `_repository-${index + 1}.git`);
      try {
        await rescue(store, state, copy);
        const command = `cp -Rn ${quoted(`${copy}/.`)} ${quoted(state.folder)}`;
        notes.push(`To bring back ${what}, run this. It only adds what is missing:`, `  ${command}`);
      } catch (error) {
        notes.push(`There is no whole copy of ${what}: ${messageOf(error)}.`);
      }
    }
    return notes;
  };
  return { lines, apply };
}
