import { birthOf } from "../../platform/processes.ts";
import type { Checkpoints } from "./checkpoints.ts";
import { Coverage } from "./coverage.ts";
import { headIn } from "./git/refs.ts";
import type { GitState, Loss } from "./git/state.ts";
import type { GitWatch } from "./git/watch.ts";
import type { Line, Step } from "./journal.ts";
import { newId } from "./packs.ts";

/** A turn as it is written. Its journal begins with its first changing call. */
export class Writing {
  readonly coverage: Coverage;
  isOver = false;
  /** The user's leave to go on without snapshots, which holds for the turn. */
  consent: Promise<void> | undefined;
  readonly #store: Checkpoints;
  readonly #heading: Line;
  readonly #warn: (text: string) => void;
  readonly #losses: Loss[] = [];
  #watch: GitWatch | undefined;
  #git: GitState | undefined;
  #firstGit: GitState | undefined;
  #id: string | undefined;
  #steps = 0;
  #open = 0;

  constructor(store: Checkpoints, heading: Line, warn: (text: string) => void) {
    this.#store = store;
    this.#heading = heading;
    this.#warn = warn;
    this.coverage = new Coverage(store, (line) => this.write(line), warn);
  }

  get id(): string {
    if (this.#id) return this.#id;
    const id = newId();
    const { pid } = process;
    const head = headIn(this.#store.site.gitFolders?.() ?? []);
    this.#store.write(id, { ...this.#heading, pid, birth: birthOf(pid), head });
    this.#id = id;
    return id;
  }

  write(line: Line): void {
    this.#store.write(this.id, line);
  }

  /** Each that gives steps needs its `finished`. */
  open(begun: Omit<Step, "id">[]): Step[] {
    if (begun.length === 0) return [];
    const steps = begun.map((step) => ({ ...step, id: ++this.#steps }));
    this.#store.setOpen(this.id, true);
    for (const step of steps) this.write({ step });
    this.#open++;
    return steps;
  }

  finished(): void {
    if (--this.#open === 0) this.#store.setOpen(this.id, false);
  }

  /** A step that is over already. */
  add(step: Omit<Step, "id">): void {
    this.write({ step: { ...step, id: ++this.#steps, done: true } });
  }

  async gitState(pause: () => Promise<unknown>): Promise<GitState | undefined> {
    const folder = this.#watch ? undefined : this.#store.site.gitFolders?.()[0];
    if (folder) {
      const { GitWatch } = await import("./git/watch.ts");
      this.#watch ??= new GitWatch(this.#store, folder);
    }
    return this.#watch?.state(pause);
  }

  /** For before a command. */
  async keepGit(pause: () => Promise<unknown>): Promise<void> {
    const git = await this.gitState(pause);
    if (!git || git === this.#git) return;
    this.checkGit();
    this.#git = git;
    this.#firstGit ??= git;
    this.write({ git });
    if (this.#watch?.isPartial) this.coverage.tell(new Map([[git.folder, "its objects cannot be linked or copied"]]));
  }

  /** Notes what the repository has lost since it was last kept. */
  checkGit(): void {
    if (!this.#git) return;
    const found = this.#watch?.lossSince(this.#git);
    // A stash or a branch that the turn made itself is the turn's to remove.
    const loss = found?.refs?.every((ref) => this.#firstGit?.tips.every(([name]) => name !== ref)) ? undefined : found;
    this.#git = undefined;
    if (loss) this.#losses.push(loss);
    if (loss?.isDamage) this.#warn(`A command destroyed ${loss.what}. \`cjh undo\` says how to bring it back.`);
    this.write({ git: null, losses: loss && this.#losses });
  }
}
