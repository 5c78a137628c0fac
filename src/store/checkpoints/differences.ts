// Compares the two snapshots of one step. Unchanged folders share their listing, so the cost follows what changed.
import { databaseOf, sidecarsOf } from "./databases.ts";
import { type Entry, entriesIn, findEntry, isSame } from "./entry.ts";
import type { Step } from "./journal.ts";
import { inside, isGit } from "./names.ts";
import type { Packs } from "./packs.ts";

/** One path, from one state to another. An undefined state means that nothing is there. */
export interface Difference {
  path: string;
  from: Entry | undefined;
  to: Entry | undefined;
  /** The call declared this path, or its command's text names it as a target. Otherwise anyone may have changed it. */
  isExplicit?: boolean;
  /** The outermost ignored folder that holds the path. */
  ignoredFolder?: string;
  /** The nested repository's `.git` that the path is part of. */
  gitFolder?: string;
}

type Context = Pick<Difference, "isExplicit" | "ignoredFolder" | "gitFolder">;

/**
 * Lists each folder before what it holds. If one file of a database changed, the database's other files are listed
 * too, so that all of them can go back to the same moment.
 */
export function listDifferences(
  packs: Packs,
  step: Pick<Step, "path" | "before" | "after" | "targets" | "claims">,
): Difference[] {
  const targets = new Set([step.path, ...(step.targets ?? step.claims ?? [])]);
  const differences: Difference[] = [];

  const compare = (path: string, from: Entry | undefined, to: Entry | undefined, outer: Context): void => {
    const isExplicit = outer.isExplicit || targets.has(path);
    // In a nested repository only what was lost can be put back. Undo takes back no commit.
    if (!isSame(from, to) && !(outer.gitFolder && from && to))
      differences.push({ ...outer, path, from, to, isExplicit });
    if (from?.leftOut || to?.leftOut || from?.stored?.hash === to?.stored?.hash) return;
    if (outer.gitFolder && !from) return;
    compareChildren(path, from, to, {
      ...outer,
      // Naming a folder says nothing about its files, unless the folder as a whole came or went.
      isExplicit: isExplicit && (!from || !to),
      ignoredFolder: outer.ignoredFolder ?? ((from ?? to)?.ignored ? path : undefined),
    });
  };

  const compareChildren = (folder: string, from: Entry | undefined, to: Entry | undefined, context: Context): void => {
    const [before, after] = [entriesByName(packs, from), entriesByName(packs, to)];
    const changed = [...new Set([...before.keys(), ...after.keys()])].filter(
      (name) => before.get(name) !== after.get(name),
    );
    const changedDatabases = new Set<string>();
    for (const name of changed) {
      const [path, old, now] = [inside(folder, name), before.get(name), after.get(name)];
      if (!isSame(old, now)) changedDatabases.add(databaseOf(name));
      if (context.gitFolder || !isGit(name)) compare(path, old, now, context);
      else if (!old || !now || isDamagedRepository(packs, path, old, now))
        compare(path, old, now, { ...context, gitFolder: path });
    }
    for (const database of changedDatabases) {
      const names = [database, ...sidecarsOf(database)].filter((name) => before.has(name) || after.has(name));
      for (const name of names.length > 1 ? names : []) {
        const [old, now] = [before.get(name), after.get(name)];
        if (isSame(old, now)) differences.push({ ...context, path: inside(folder, name), from: old, to: now });
      }
    }
  };

  compare(step.path, step.before, step.after, {});
  return differences;
}

function entriesByName(packs: Packs, folder: Entry | undefined): Map<string, Entry> {
  return new Map(entriesIn(packs, folder).map((entry) => [entry.name, entry]));
}

/** Git's own commands delete files too, but they leave `HEAD`, and they write a new pack when they drop objects. */
function isDamagedRepository(packs: Packs, path: string, before: Entry, after: Entry): boolean {
  if (before.kind !== "folder" || after.leftOut) return false;
  if (!findEntry(packs, after, path, inside(path, "HEAD"))) return true;
  const objects = inside(path, "objects");
  const changes = listDifferences(packs, {
    path: objects,
    before: findEntry(packs, before, path, objects),
    after: findEntry(packs, after, path, objects),
  });
  const hasNewPack = changes.some(({ path, from }) => !from && path.endsWith(".pack"));
  return !hasNewPack && changes.some(({ from, to }) => from?.kind === "file" && !to);
}
