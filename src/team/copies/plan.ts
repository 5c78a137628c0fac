import { statsOf } from "../../store/checkpoints/entry.ts";
import { namesIn } from "../../store/checkpoints/names.ts";
import { mergeLines } from "./lines.ts";
import { type Change, foldersAbove, isSame, isText, LINK, linesIn, under, type Version, versionAt } from "./version.ts";

/** The search for a moved file's new name compares it with no more new files than this. */
const MAX_RENAME_CANDIDATES = 1000;
export const CLASH = Symbol();

interface Plan {
  /** From what the workspace holds now to what it is to hold. */
  steps: Change[];
  clashes: string[];
}

/** The three-way merge of a worker's `changes` into the workspace at `root`. It only reads. */
export function planMerge(root: string, changes: readonly Change[]): Plan {
  const removed = new Set(changes.flatMap(({ path, after }) => (after ? [] : path)));
  /** The nearest thing to the root that should be a folder for `path` and is none. */
  const blocker = (path: string): string | undefined =>
    foldersAbove(path).find((folder) => statsOf(under(root, folder))?.isDirectory() === false);
  const isEmptied = (path: string): boolean =>
    statsOf(under(root, path))?.isDirectory()
      ? namesIn(under(root, path)).every((name) => isEmptied(under(path, name)))
      : removed.has(path);
  const isFree = (path: string): boolean => {
    const above = blocker(path);
    if (above) return removed.has(above);
    const stats = statsOf(under(root, path));
    return !stats || stats.isFile() || stats.isSymbolicLink() || (stats.isDirectory() && isEmptied(path));
  };
  const sides = changes.map((change) => ({
    ...change,
    ours: blocker(change.path) ? undefined : versionAt(under(root, change.path)),
  }));

  // What the workspace changed in a file that the worker moved goes with it to the new name.
  const added = new Set(sides.filter(({ before, after, ours }) => after && !before && !ours));
  for (const old of sides) {
    if (old.after || !old.before || !old.ours || isSame(old.before, old.ours)) continue;
    const heir = heirOf(old.before, added);
    const after = heir && mergeVersions(old.before, old.ours, heir.after);
    if (!heir || after === CLASH) continue;
    added.delete(heir);
    heir.after = after;
    old.before = old.ours;
  }

  const plan: Plan = { steps: [], clashes: [] };
  for (const { path, before, after, ours } of sides) {
    const merged = after && !isFree(path) ? CLASH : mergeVersions(before, ours, after);
    if (merged === CLASH) plan.clashes.push(path);
    else if (!isSame(ours, merged)) plan.steps.push({ path, before: ours, after: merged });
  }
  return plan;
}

export function mergeVersions(base?: Version, ours?: Version, theirs?: Version): Version | undefined | typeof CLASH {
  if (isSame(ours, base) || isSame(ours, theirs)) return theirs;
  if (isSame(theirs, base)) return ours;
  if (!base || !ours || !theirs || base.isLost || [base, ours, theirs].some(({ kind }) => kind === LINK)) return CLASH;
  const kind = ours.kind === base.kind ? theirs.kind : ours.kind;
  if (ours.bytes.equals(base.bytes)) return { kind, bytes: theirs.bytes };
  if (theirs.bytes.equals(base.bytes) || theirs.bytes.equals(ours.bytes)) return { kind, bytes: ours.bytes };
  const bytes = [base, ours, theirs].every(isText) && mergeLines(base.bytes, ours.bytes, theirs.bytes);
  return bytes ? { kind, bytes } : CLASH;
}

/** The one new file that is `old`, or else the one that has more than half of its lines in common with it. */
function heirOf<T extends Change>(old: Version, added: ReadonlySet<T>): T | undefined {
  if (old.bytes.length === 0 || added.size > MAX_RENAME_CANDIDATES) return undefined;
  const known = new Set(isText(old) ? linesIn(old.bytes) : []);
  const isAlike = ({ after }: T): boolean => {
    const lines = new Set(after && isText(after) ? linesIn(after.bytes) : []);
    return lines.intersection(known).size * 2 > Math.max(lines.size, known.size);
  };
  const same = [...added].filter(({ after }) => isSame(old, after));
  const heirs = same.length > 0 ? same : [...added].filter(isAlike);
  return heirs.length === 1 ? heirs[0] : undefined;
}
