import { existsSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { attempt, messageOf } from "#cjh-core/toolkit";
import type { WindowsShell } from "../../../platform/windows/find-shell.ts";
import { withUsualSearch } from "../../../platform/windows/program-search.ts";
import { realPath } from "../../paths.ts";
import type { Ending, Job, Run, Shell } from "../contract.ts";
import { untilDeadline } from "../deadline.ts";
import type { Confinement } from "../keeper.ts";
import { LateOutput } from "../late-output.ts";
import type { Dialect } from "./dialect.ts";
import { gitBash } from "./git-bash.ts";
import { powerShell } from "./powershell.ts";
import { Runner } from "./runner.ts";

/**
 * The shell for Windows, which lacks named pipes and signals. Each command gets a process, which saves its state for
 * the next.
 */
export class RelayShell implements Shell {
  readonly #home: string;
  readonly #late = new LateOutput();
  readonly #program: WindowsShell;
  readonly #dialect: Dialect;
  /** The processes of earlier commands, whose children may still be running, and those of jobs. */
  readonly #commands = new Set<Runner>();
  readonly #jobs = new Set<Runner>();
  /** A process started in advance, because PowerShell is slow to start. */
  #spare: Runner | undefined;
  #saved: string | undefined;
  #cwd: string;
  #closed = false;

  constructor(home: string, program: WindowsShell) {
    this.#home = this.#cwd = home;
    this.#program = program;
    this.#dialect = program.kind === "git-bash" ? gitBash : powerShell;
  }

  get cwd(): string {
    return existsSync(this.#cwd) ? this.#cwd : this.#home;
  }

  warm(confinement: Confinement): void {
    this.#spare ??= attempt(() => this.#start(confinement));
  }

  takeLateOutput(): string {
    return this.#late.take();
  }

  async run(command: string, { confinement, timeoutMs, signal, onText }: Run): Promise<Ending> {
    signal.throwIfAborted();
    const runner = this.#take(confinement, this.#commands);
    const file = join(tmpdir(), `cjh-${crypto.randomUUID()}.state`);
    const kill = (): void => {
      for (const each of this.#commands) void each.stop();
      this.#commands.clear();
    };
    runner.onText = onText;
    try {
      const exited = runner.run(this.#script(command, confinement, file));
      return { ...(await untilDeadline({ timeoutMs, signal }, exited, kill)), lapsed: false };
    } finally {
      runner.onText = this.#late.hear;
      this.#inherit(file);
      this.warm(confinement);
    }
  }

  async background(command: string, { confinement, onText }: Pick<Run, "confinement" | "onText">): Promise<Job> {
    const runner = this.#take(confinement, this.#jobs);
    runner.onText = onText;
    return { ended: runner.run(this.#script(command, confinement, undefined)), stop: () => runner.stop() };
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([this.#spare, ...this.#commands, ...this.#jobs].map((runner) => runner?.stop()));
  }

  #take(confinement: Confinement, among: Set<Runner>): Runner {
    const runner = this.#spare?.alive && !this.#closed ? this.#spare : this.#start(confinement);
    this.#spare = undefined;
    for (const earlier of among) if (earlier.isSpent && among.delete(earlier)) void earlier.stop();
    among.add(runner);
    return runner;
  }

  #start(confinement: Confinement): Runner {
    if (this.#closed) throw new Error("The session has ended.");
    if (confinement.sandboxed) throw new Error("This shell cannot run in a sandbox.");
    const { path } = this.#program;
    try {
      // Start outside the workspace, because Windows cannot remove or rename a folder that a waiting process is in.
      return new Runner([path, ...this.#dialect.args], dirname(path), this.#environment(confinement));
    } catch (error) {
      throw new Error(`The shell did not start (${messageOf(error)}). Install Git for Windows or PowerShell.`);
    }
  }

  #environment({ env }: Confinement): Record<string, string> {
    const PATH = [...this.#program.tools, env.PATH].filter(Boolean).join(delimiter);
    return { ...this.#dialect.env, ...withUsualSearch(env), PATH };
  }

  #script(command: string, confinement: Confinement, file: string | undefined): string {
    const env = this.#environment(confinement);
    return this.#dialect.script({ command, cwd: this.cwd, home: this.#home, saved: this.#saved, file, env });
  }

  /**
   * Loads the state that a command saved, and deletes the file because it holds the environment. A killed command saves
   * none.
   */
  #inherit(file: string): void {
    const saved = attempt(() => readFileSync(file, "utf8"));
    attempt(() => rmSync(file, { force: true }));
    const folder = saved && this.#dialect.folderIn(saved);
    if (!folder) return;
    this.#saved = saved;
    this.#cwd = realPath(folder);
  }
}
