import { constants, fstatSync, mkdtempSync, openSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Subprocess } from "bun";
import { attempt, lineParser, textOf } from "#cjh-core/toolkit";
import { birthOf } from "../../platform/processes.ts";
import { makePrivateFolder } from "../temp/layout.ts";
import { KEEPER, WORKER } from "./scripts.ts";

/** Holds the pipes of every shell of this user. A sandbox hides it, or a command could speak to a shell outside. */
export const PIPES_FOLDER = `/tmp/cjh-${process.getuid?.()}`;

const PRUNE_EVERY_MS = 5000;
const CLOSE_WITHIN_MS = 1000;

/** Where a keeper's processes run. */
export interface Confinement {
  /** Commands of one kind share a keeper. */
  kind: string;
  /** A keeper of another version is replaced, unless something still runs under it. */
  version: string;
  /** It has a loopback of its own. */
  isolated?: boolean;
  /** Its keeper lasts for one command. */
  passing?: boolean;
  /** Variables that are the confinement's to set, whatever an earlier shell had. */
  fixed: readonly string[];
  /** The command line that runs `program` so that it can still write to `folder`. */
  wrap(program: string[], folder: string): string[];
  /** Called before each command that runs under the keeper which `wrap` started. */
  activate?(): void;
  env: Record<string, string>;
  sandboxed: boolean;
}

/** One long-lived process under which all shells and jobs of one confinement run, so they share its loopback. */
export class Keeper {
  readonly confinement: Confinement;
  readonly folder: string;
  /** Starts each report in a worker's output. */
  readonly mark = crypto.randomUUID();
  /** Resolves, with what it wrote to stderr, when it has ended. */
  readonly ended: Promise<string>;
  alive = true;
  readonly #process: Subprocess<"pipe", "pipe", "pipe">;
  readonly #watchers = new Set<() => void>();
  readonly #waiting: ((line: string) => void)[] = [];

  constructor(confinement: Confinement) {
    const { wrap, env } = confinement;
    this.confinement = confinement;
    const bash = Bun.which("bash", { PATH: env.PATH });
    if (!bash) throw new Error("Commands need bash, and there is none on the PATH.");
    this.folder = privateFolder();
    const program = [bash, "--noprofile", "--norc", "-c", `exec 2>/dev/null\n${KEEPER}`, "cjh-keeper"];
    // Detached, it has no terminal, and a signal to cjh's process group does not end it before it has cleaned up.
    this.#process = Bun.spawn(wrap([...program, this.folder, this.mark, WORKER], this.folder), {
      cwd: "/",
      env,
      detached: true,
      stdio: ["pipe", "pipe", "pipe"],
    });
    // The id of a group that has ended may be given to a stranger.
    const pruning = setInterval(() => void this.request("prune; echo"), PRUNE_EVERY_MS).unref();
    this.ended = this.#listen().finally(() => {
      clearInterval(pruning);
      for (const watcher of this.#watchers) watcher();
    });
  }

  /** Returns a function that stops listening. What waits for `ended` instead stays in memory as long as the keeper. */
  onEnd(listener: () => void): () => void {
    if (this.alive) this.#watchers.add(listener);
    else void this.ended.then(listener);
    return () => this.#watchers.delete(listener);
  }

  /** Runs a line of bash in the keeper. Resolves to the line that it prints, or to nothing if the keeper has ended. */
  request(line: string): Promise<string> {
    if (!this.alive) return Promise.resolve("");
    return new Promise((resolve) => {
      this.#waiting.push(resolve);
      this.#process.stdin.write(`${line}\0`);
      Promise.resolve(this.#process.stdin.flush()).catch(() => {});
    });
  }

  get pid(): number {
    return this.#process.pid;
  }

  async isIdle(): Promise<boolean> {
    return (await this.request('prune; echo $groups $(marked "$mark.")')) === "";
  }

  /** Opens a pipe that the keeper made. Commands can write this folder, so nothing else is accepted in its place. */
  openPipe(name: string): number {
    const fd = openSync(join(this.folder, name), constants.O_RDWR | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    if (!fstatSync(fd).isFIFO()) throw new Error("The shell's pipe was replaced.");
    return fd;
  }

  /** Resolves once all that it started has ended. */
  async close(): Promise<void> {
    const timer = setTimeout(() => this.#process.kill("SIGKILL"), CLOSE_WITHIN_MS);
    this.alive = false;
    void this.#process.stdin.end();
    await this.ended;
    clearTimeout(timer);
  }

  async #listen(): Promise<string> {
    void this.#readReplies();
    await this.#process.exited;
    this.alive = false;
    for (const resolve of this.#waiting.splice(0)) resolve("");
    rmSync(this.folder, { recursive: true, force: true });
    return this.#process.stderr.text();
  }

  async #readReplies(): Promise<void> {
    const feed = lineParser((line) => this.#waiting.shift()?.(line));
    for await (const chunk of textOf(this.#process.stdout)) feed(chunk);
  }
}

function privateFolder(): string {
  makePrivateFolder(PIPES_FOLDER);
  for (const name of readdirSync(PIPES_FOLDER)) attempt(() => removeIfAbandoned(name));
  return mkdtempSync(`${PIPES_FOLDER}/${process.pid}-`);
}

/** After kill -9 a sandboxed keeper removes its pipes, but cannot remove their folder, which is a mount to it. */
function removeIfAbandoned(name: string): void {
  const [folder, pid] = [join(PIPES_FOLDER, name), /^(\d+)-/.exec(name)?.[1]];
  if (!pid || birthOf(Number(pid)) !== undefined) return;
  // With pipes, it may be that of a process in a container that shares this folder.
  if (!readdirSync(folder).some((each) => each.endsWith(".in"))) rmSync(folder, { recursive: true });
}
