import { CjhError } from "#cjh-core";
import { plural } from "#cjh-core/toolkit";
import { gitFolders } from "../guard/git-folders.ts";
import type { Change } from "../store/checkpoints/changes.ts";
import { Checkpoints } from "../store/checkpoints/checkpoints.ts";
import { headIn } from "../store/checkpoints/git/refs.ts";
import { nextMove, noteMove, refuseUnnoted, tellModel } from "../store/checkpoints/history.ts";
import type { Direction } from "../store/checkpoints/journal.ts";
import { isFolder, judge } from "../store/checkpoints/judge.ts";
import { Kept } from "../store/checkpoints/kept.ts";
import { restore } from "../store/checkpoints/restore.ts";
import { salvageOf } from "../store/checkpoints/salvage.ts";
import { shown } from "../store/checkpoints/wording.ts";
import { displayPath, type Place } from "../workspace/paths.ts";

const LISTED = 40;
const SKIPS_LISTED = 200;

export interface UndoPlan {
  /** What it will do, or that there is nothing. */
  text: string;
  /** Does no more than the text says, and resolves to what came of it. */
  apply?: () => Promise<string>;
}

export async function planUndo(
  configFolder: string,
  place: Place,
  direction: Direction,
  session?: string,
): Promise<UndoPlan> {
  const store = new Checkpoints({ configFolder, place });
  const move = await nextMove(store, direction);
  if (!move) return { text: `There is nothing to ${direction} in this folder.` };
  const { turn } = move;
  const { changes, skipped } = judge(move.changes);
  const named = (path: string): string => shown(displayPath(place, path));
  const row = (change: Change): string => {
    const slash = isFolder(change.to ?? change.from) ? "/" : "";
    const partial = change.partial && direction === "undo" ? " (to your own change during the turn)" : "";
    return `  ${verbOf(change).padEnd(7)} ${named(change.path)}${slash}${partial}`;
  };
  const skips = (whys: Map<string, string>): string[] =>
    listed([...whys], SKIPS_LISTED, ([path, why]) => `  skip    ${named(path)} (${why})`);

  const salvage = direction === "undo" ? salvageOf(store, turn, changes, named) : undefined;
  const whose = session && turn.session !== session ? `, of another session (${turn.session})` : "";
  const lines = [
    `${direction === "undo" ? "Undo" : "Redo"} the turn "${turn.prompt}"${whose}:`,
    ...listed(changes, LISTED, row),
    ...skips(skipped),
    ...(salvage?.lines ?? []),
  ];
  if (changes.length === 0) lines.push(`No file would change. The next ${direction} passes over this turn.`);
  const head = place.root && headIn(gitFolders(place.root));
  if (direction === "undo" && changes.length > 0 && head && turn.head && head !== turn.head) {
    const moved = shown(`Git was at ${turn.head} before this turn, and is at ${head}.`);
    lines.push(`${moved} Undo leaves that as it is, so git may show these files as changed.`);
  }
  if (turn.gaps) lines.push(`Not covered: ${turn.gaps}.`);
  if (turn.steps.some((step) => step.recovered) && changes.some(({ from }) => !from) && direction === "undo")
    lines.push("The turn was cut off, so a file that you have deleted since may be listed too.");

  const apply = async (): Promise<string> => {
    refuseUnnoted(store, turn, direction);
    const kept = new Kept(store);
    const done = restore(store.packs, changes, salvage && kept);
    const salvaged = (await salvage?.apply(kept)) ?? [];
    const paths = done.changes.map(({ path }) => named(path));
    // A turn that is not noted as moved is the next to be moved again.
    if (!done.isOutOfRoom) noteMove(store, turn, direction);
    tellModel(store, turn, direction, paths);
    if (done.isOutOfRoom) {
      const advice = `The disk is full. Make room, and ${direction} again for the rest.`;
      throw new CjhError("storage", [...skips(done.skipped), ...salvaged, advice].join("\n").trim());
    }
    const left = skipped.size + done.skipped.size;
    const count = `${plural(paths.length, "change")}${left ? `, ${left} skipped` : ""}`;
    return [...skips(done.skipped), `${direction === "undo" ? "Undone" : "Redone"}: ${count}.`, ...salvaged].join("\n");
  };
  return { text: lines.join("\n"), apply };
}

function verbOf({ from, to }: Change): string {
  return !to ? "delete" : from ? "restore" : "create";
}

function listed<T>(items: readonly T[], most: number, row: (item: T) => string): string[] {
  return [...items.slice(0, most).map(row), ...(items.length > most ? [`  and ${items.length - most} more`] : [])];
}
