import { existsSync, readFileSync } from "node:fs";
import { CjhError } from "#cjh-core";
import { few, messageOf } from "#cjh-core/toolkit";
import { replaceFile } from "../../config/project.ts";
import { saving, unsaved } from "../../config/unsaved.ts";
import { type Change, changesOf, doubtsOf } from "./changes.ts";
import type { Checkpoints } from "./checkpoints.ts";
import type { Direction, Turn } from "./journal.ts";
import { noteFile } from "./layout.ts";

const NOTED_MOVES = 6;
const NOTED_PATHS = 20;

/** The turn that an undo or a redo would take, passing over those that changed nothing. */
export async function nextMove(
  store: Checkpoints,
  direction: Direction,
): Promise<{ turn: Turn; changes: Change[] } | undefined> {
  await store
    .recover()
    .catch((error) => {
      throw unsaved(`Cannot ${direction}, since the turn that was cut off cannot be saved in ${store.folder}`, error);
    })
    .finally(() => store.close());
  const isUndone = ({ moved }: Turn): boolean => moved?.direction === "undo";
  let lastUndone: Turn | undefined;
  for (const turn of store.turns()) {
    if (turn.steps.some(({ done }) => !done)) {
      const advice = "Wait for it, or stop it first.";
      throw new CjhError("busy", `A turn is changing files in this folder, in process ${turn.pid}. ${advice}`);
    }
    if (isUndone(turn) && (turn.moved?.at ?? 0) > (lastUndone?.moved?.at ?? -1)) lastUndone = turn;
  }
  const moveOf = (turn: Turn): { turn: Turn; changes: Change[] } => {
    try {
      return { turn, changes: changesOf(store.packs, turn, direction) };
    } catch (error) {
      throw new CjhError("storage", `Cannot ${direction} the turn "${turn.prompt}": ${messageOf(error)}.`);
    }
  };
  if (direction === "redo" && !lastUndone) return undefined;
  for (const turn of store.turns()) {
    if (direction === "redo" && turn.id === lastUndone?.id) return moveOf(turn);
    const move = isUndone(turn) ? undefined : moveOf(turn);
    // New work ends the way forward, as in an editor.
    if (move && (move.changes.length > 0 || turn.blind)) return direction === "undo" ? move : undefined;
    if (move && direction === "undo" && (turn.losses || doubtsOf(store.packs, turn).length > 0)) return move;
  }
  return undefined;
}

/** A move that could not be noted could not be taken back, so this comes before any file is touched. */
export function refuseUnnoted(store: Checkpoints, turn: Turn, direction: Direction): void {
  saving(`No file was changed, since the ${direction} cannot be recorded in ${store.folder}`, () => {
    store.write(turn.id, {});
    // The journal's last block may have room on a disk that has no other.
    store.save("moving", turn.id);
  });
}

export function noteMove(store: Checkpoints, turn: Turn, direction: Direction): void {
  store.write(turn.id, { moved: { direction, at: performance.timeOrigin + performance.now() } });
}

/** For the next turn of the session whose turn it was. */
export function tellModel(store: Checkpoints, turn: Turn, direction: Direction, paths: readonly string[]): void {
  if (paths.length === 0 || !turn.session) return;
  const file = noteFile(store.site.configFolder, turn.session);
  const earlier = existsSync(file) ? readFileSync(file, "utf8").split("\n") : [];
  // Numbered, so that the same move made again is news.
  const number = Number.parseInt(earlier.at(-1) ?? "0", 10) + 1;
  const verb = direction === "undo" ? "undid" : "redid";
  const line = `${number}. The user ${verb} your file changes of the turn "${turn.prompt}": ${few(paths, NOTED_PATHS)}`;
  replaceFile(file, [...earlier, line].slice(-NOTED_MOVES).join("\n"));
}
