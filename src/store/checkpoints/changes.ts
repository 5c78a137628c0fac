// Works out what a turn changed, from the steps in its journal. A snapshot shows what changed during a step but not who
// changed it, so this file also decides which changes are the turn's own.
import { databaseOf, isSharedMemoryFile } from "./databases.ts";
import { type Difference, listDifferences } from "./differences.ts";
import { type Entry, isSame } from "./entry.ts";
import { type Direction, isJobInterval, type Step, type Turn } from "./journal.ts";
import { isAtOrUnder } from "./names.ts";
import type { Packs } from "./packs.ts";

/** A formatter that a turn left running gets this long to tidy the turn's last edits. */
const JOB_GRACE_MS = 5000;

/** What a whole turn did to one path. */
export interface Change extends Difference {
  /** The path was seen only after someone else had changed it again. */
  overtaken?: boolean;
  /** The user changed the path between two calls, so only what came after that counts. */
  partial?: boolean;
  /** When the last step that changed the path ended. */
  at?: number;
}

export interface TurnChanges {
  /** The changes that undo takes back, with each folder before what it holds. */
  own: Change[];
  /** What changed between calls while a job ran. The job or the user may have done it, so undo leaves it. */
  ambiguous: Change[];
}

/** A change that another turn, running at the same time, is known to have made. */
interface ForeignChange {
  step: Step;
  to: Entry | undefined;
}

/** `concurrentTurns` are those of other sessions that ran in the workspace at the same time. */
export function listTurnChanges(packs: Packs, turn: Turn, concurrentTurns: readonly Turn[] = []): TurnChanges {
  const foreign = listForeignChanges(packs, concurrentTurns);
  const tracker = new ChangeTracker(turn);
  for (const step of turn.steps.filter(({ done }) => done)) {
    const differences = listDifferences(packs, step).map((difference) =>
      withoutForeignChange(difference, step, foreign.get(difference.path) ?? []),
    );
    for (const unit of Map.groupBy(differences, ({ path }) => databaseOf(path)).values()) tracker.add(unit, step);
  }
  return tracker.result();
}

/** Turns a turn's changes into those that undoing or redoing it must make. */
export function directed(changes: readonly Change[], direction: Direction): Change[] {
  // Undo brings a nested repository back, but redo never deletes one: it may have gained commits since.
  if (direction === "redo") return changes.filter(({ gitFolder }) => !gitFolder);
  return changes.map((change) => ({ ...change, from: change.to, to: change.from }));
}

/** Keeps the changes at or under `paths`, with the rest of their databases and the folders that must be made for them. */
export function selectChanges(changes: readonly Change[], paths: readonly string[]): Change[] {
  const isSelected = (change: Change): boolean => paths.some((path) => isPartOf(path, change));
  const selected = changes.filter(isSelected);
  const isNeededFolder = ({ path, from, to }: Change): boolean =>
    to?.kind === "folder" && from?.kind !== "folder" && selected.some((each) => isAtOrUnder(path, each.path));
  return changes.filter((change) => isSelected(change) || isNeededFolder(change));
}

/** Drops the changes at or under `paths`, with the rest of their databases. */
export function omitChanges(changes: readonly Change[], paths: readonly string[]): Change[] {
  return changes.filter((change) => !paths.some((path) => isPartOf(path, change)));
}

function isPartOf(path: string, change: Change): boolean {
  return isAtOrUnder(path, change.path) || databaseOf(path) === databaseOf(change.path);
}

function listForeignChanges(packs: Packs, turns: readonly Turn[]): Map<string, ForeignChange[]> {
  const steps = turns.flatMap(({ steps }) => steps.filter((step) => step.done && !isJobInterval(step)));
  const changes = steps
    .sort((one, other) => (one.ended ?? 0) - (other.ended ?? 0))
    .flatMap((step) =>
      listDifferences(packs, step).flatMap(({ path, to, isExplicit }) => (isExplicit ? { path, to, step } : [])),
    );
  return Map.groupBy(changes, ({ path }) => path);
}

/** If another turn wrote the path during `step`, only what happened after that write counts. */
function withoutForeignChange(difference: Difference, step: Step, foreign: readonly ForeignChange[]): Difference {
  const { began = Infinity, ended = 0 } = step;
  const last = foreign.findLast(({ step: other }) => (other.began ?? Infinity) <= ended && (other.ended ?? 0) >= began);
  if (!last || step.path === difference.path) return difference;
  // If both commands name the path, each turn answers for it. Otherwise neither could undo it.
  const isByFileTool = last.step.path === difference.path;
  return difference.isExplicit && !isByFileTool ? difference : { ...difference, from: last.to };
}

/** Joins the differences of a turn's steps, in order, into one change for each path. */
class ChangeTracker {
  readonly #own = new Map<string, Change>();
  readonly #ambiguous = new Map<string, Change>();
  readonly #beforeTurn = new Map<string, Entry | undefined>();
  readonly #newRepositories = new Set<string>();
  readonly #jobDeadline: number;

  constructor({ ended = Infinity }: Turn) {
    this.#jobDeadline = ended + JOB_GRACE_MS;
  }

  /** `unit` is one path, or all the files of one database. */
  add(unit: readonly Difference[], step: Step): void {
    if (unit.every(({ from, to }) => isSame(from, to))) return;
    for (const { path, from, gitFolder } of unit) {
      if (!this.#beforeTurn.has(path)) this.#beforeTurn.set(path, from);
      if (path === gitFolder && !this.#beforeTurn.get(path)) this.#newRepositories.add(path);
    }
    if (isJobInterval(step)) this.#addFromJobInterval(unit, step);
    else this.#addOwn(unit, step, this.#continuesOwnChange(unit));
  }

  result(): TurnChanges {
    const counts = ({ from, to, gitFolder }: Change): boolean =>
      !isSame(from, to) && (!gitFolder || (!to && !this.#newRepositories.has(gitFolder)));
    const sorted = (changes: Map<string, Change>): Change[] =>
      [...changes.values()].filter(counts).sort((one, other) => (one.path < other.path ? -1 : 1));
    return { own: sorted(this.#own), ambiguous: sorted(this.#ambiguous) };
  }

  /** Whether the unit is as the turn's earlier steps left it. Calls that overlap see the same change twice. */
  #continuesOwnChange(unit: readonly Difference[]): boolean {
    if (!unit.some(({ path }) => this.#own.has(path))) return true;
    return unit.every(({ path, from, to }) => {
      const left = this.#own.get(path)?.to;
      return isSharedMemoryFile(path) || isSame(left, from) || (unit.length === 1 && isSame(left, to));
    });
  }

  #addFromJobInterval(unit: readonly Difference[], step: Step): void {
    // A file tool's write shows in the interval around it too.
    if (unit.every(({ path, to }) => this.#own.has(path) && isSame(this.#own.get(path)?.to, to))) return;
    const isInTime = unit.every(({ to }) => !to || to.ctime <= this.#jobDeadline);
    const isJobTarget = unit.some(({ isExplicit }) => isExplicit);
    // A job such as a formatter rewrites the files that the turn has just written.
    const rewritesOwnFile = unit.every(({ path, to }) => to && this.#own.get(path)?.to);
    if (isInTime && (isJobTarget || rewritesOwnFile))
      this.#addOwn(unit, step, rewritesOwnFile || this.#continuesOwnChange(unit));
    else for (const each of unit) this.#ambiguous.set(each.path, { ...each, from: this.#beforeTurn.get(each.path) });
  }

  #addOwn(unit: readonly Difference[], { until = Infinity, ended: at }: Step, continues: boolean): void {
    for (const difference of unit) {
      const { path, to } = difference;
      const earlier = continues ? this.#own.get(path) : undefined;
      const overtaken = to !== undefined && to.kind !== "folder" && to.ctime > until;
      const isRepeat = earlier !== undefined && isSame(earlier.to, to);
      const isExplicit = isRepeat
        ? earlier.isExplicit || difference.isExplicit
        : earlier?.isExplicit !== false && difference.isExplicit;
      const change = earlier ? { ...earlier, to } : { ...difference, partial: !continues };
      this.#own.set(path, { ...change, isExplicit: isExplicit === true, overtaken, at });
    }
  }
}
