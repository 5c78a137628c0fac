import { existsSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { parseJson } from "#cjh-core/toolkit";
import { replaceFile } from "../../config/project.ts";
import { sweepDrafts } from "../../platform/drafts.ts";
import { birthOf } from "../../platform/processes.ts";
import { writePrivate } from "../private-files.ts";
import { type Entry, entryOf, statsOf } from "./entry.ts";
import { append, idsIn, type Line, readTurn, type Step, type Turn } from "./journal.ts";
import { storeFolder } from "./layout.ts";
import { LIMITS, type Limits } from "./limits.ts";
import { Lookout } from "./lookout.ts";
import { onDisk } from "./names.ts";
import { hashOf, Packs } from "./packs.ts";
import { type Scanning, type Snapshot, scan } from "./scan.ts";

/** How often a turn's journal is touched while a call runs, so that a kill can be dated. */
export const HEARTBEAT_MS = 100;

/** There is no heartbeat while a tool works on a file, so a large one may be written this much later. */
const BYTES_A_MS = 5000;

/** What cjh itself writes while a call runs, for when the config folder is the workspace. */
const OWN = ["checkpoints", "sessions", "spill", "logs", "locks", "auth.json"];

export interface Site {
  configFolder: string;
  place: { cwd: string; root: string | undefined };
  /** Where the repository keeps its objects and refs, and then a linked worktree's own folder. */
  gitFolders?(): string[];
  limits?: Limits;
}

export const breathe = (): Promise<void> => new Promise(setImmediate);

/** The snapshots and turns of one workspace, or of one working folder where there is no workspace. */
export class Checkpoints {
  readonly site: Site;
  readonly limits: Limits;
  readonly packs: Packs;
  readonly folder: string;
  readonly turnsFolder: string;
  readonly #lookout = new Lookout();
  #latest: Entry | undefined;

  constructor(site: Site) {
    this.site = site;
    this.limits = site.limits ?? LIMITS;
    this.folder = join(storeFolder(site.configFolder), hashOf(site.place.root ?? site.place.cwd).slice(0, 22));
    this.turnsFolder = join(this.folder, "turns");
    this.packs = new Packs(join(this.folder, "packs"), this.limits.ageMs);
  }

  /** A snapshot of the workspace builds on its last, whichever process took that. */
  async snapshot(path: string, pause: () => Promise<unknown> = breathe): Promise<Snapshot> {
    const scanning = this.#scanning(this.#excluded(), pause);
    if (path !== this.site.place.root) return scan(scanning, path);
    const previous = this.#latest ?? this.load<Entry>("latest");
    const snapshot = await scan(scanning, path, previous);
    this.#latest = snapshot.root;
    if (snapshot.root && snapshot.root !== previous) this.save("latest", snapshot.root);
    return snapshot;
  }

  /** Of a folder, less some of the names in it. */
  async snapshotWithout(
    folder: string,
    names: readonly string[],
    previous: Entry | undefined,
    pause: () => Promise<unknown>,
  ): Promise<Entry | undefined> {
    const excluded = new Set(names.map((name) => join(folder, name)));
    // The lookout serves one scan at a time.
    const lookout = new Lookout();
    const scanning = { ...this.#scanning(excluded, pause), lookout };
    return (await scan(scanning, folder, previous).finally(() => lookout.close())).root;
  }

  async stateAfter({ path, shallow }: Step, pause?: () => Promise<unknown>): Promise<Entry | undefined> {
    const stats = shallow ? statsOf(path) : undefined;
    return stats?.isDirectory() ? entryOf(basename(path), stats) : (await this.snapshot(path, pause)).root;
  }

  write(turnId: string, line: Line): void {
    append(this.turnsFolder, turnId, line);
  }

  /** The newest first, each read when it is asked for. */
  *turns(): Generator<Turn> {
    for (const id of idsIn(this.turnsFolder)) {
      const turn = readTurn(this.turnsFolder, id);
      if (turn) yield turn;
    }
  }

  /** Marks a turn as having a step that is not done, so that `recover` need not read them all. */
  setOpen(turnId: string, open: boolean): void {
    const marker = join(this.folder, "open", turnId);
    if (open) writePrivate(marker, "");
    else rmSync(marker, { force: true });
  }

  /** Finishes the steps of processes that ended before they could. */
  async recover(pause?: () => Promise<unknown>): Promise<void> {
    for (const id of idsIn(join(this.folder, "open"))) {
      const turn = readTurn(this.turnsFolder, id);
      const open = turn?.steps.filter((step) => !step.done) ?? [];
      if (turn && birthOf(turn.pid) === turn.birth && open.some((step) => step.until === undefined)) continue;
      // First, since any write to the journal moves the time that dates the kill.
      const killed = (turn?.seen ?? 0) + 2 * HEARTBEAT_MS;
      for (const { id: step, path, until } of open)
        this.write(id, { step: { id: step, until: until ?? killed + (statsOf(path)?.size ?? 0) / BYTES_A_MS } });
      for (const folder of new Set(open.map(({ path }) => dirname(path)))) sweepDrafts(onDisk(folder));
      for (const step of open) {
        const after = await this.stateAfter(step, pause);
        this.write(id, { step: { id: step.id, after, done: true, recovered: true } });
      }
      const loss = turn?.git && open.length > 0 && (await import("./git/state.ts")).lossSince(turn.git);
      if (loss) this.write(id, { git: null, losses: [...(turn?.losses ?? []), loss] });
      if (!turn || open.length > 0 || birthOf(turn.pid) !== turn.birth) this.setOpen(id, false);
    }
  }

  close(): void {
    this.packs.close();
    this.#lookout.close();
  }

  load<T>(name: string): T | undefined {
    const path = join(this.folder, name);
    return existsSync(path) ? (parseJson(readFileSync(path, "utf8")) as T | undefined) : undefined;
  }

  save(name: string, value: unknown): void {
    replaceFile(join(this.folder, name), JSON.stringify(value));
  }

  #scanning(excluded: ReadonlySet<string>, pause: () => Promise<unknown>): Scanning {
    return { packs: this.packs, limits: this.limits, lookout: this.#lookout, excluded, pause };
  }

  #excluded(): Set<string> {
    const { configFolder } = this.site;
    const store = storeFolder(configFolder);
    if (!existsSync(store)) writePrivate(join(store, "pruned"), "");
    const config = realpathSync(configFolder);
    return new Set([config, realpathSync(store), ...OWN.map((name) => join(config, name))]);
  }
}
