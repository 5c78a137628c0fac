import type { Subprocess } from "bun";
import { textOf } from "#cjh-core/toolkit";
import { APART, type Tree, treeOf } from "../../../platform/process-tree.ts";
import { hasEnded } from "../../../platform/processes.ts";

/** For its last output, where something that it left in the background holds the pipes open. */
const DRAIN_MS = 100;
const KILLED = 137;

/** One process of a shell, for one command. It waits for its script, so it can be started ahead, and held before it acts. */
export class Runner {
  onText = (_text: string): void => {};
  /** Resolves to the exit code, once the output so far has been handed on. */
  readonly ended: Promise<number>;
  readonly #process: Subprocess<"pipe", "pipe", "pipe">;
  readonly #tree: Tree;

  constructor(program: string[], cwd: string, env: Record<string, string>) {
    const child = Bun.spawn(program, { cwd, env, stdio: ["pipe", "pipe", "pipe"], ...APART });
    this.#process = child;
    this.#tree = treeOf(child);
    const reading = Promise.allSettled([child.stdout, child.stderr].map((stream) => this.#read(stream)));
    this.ended = child.exited.then(async (code) => {
      await Promise.race([reading, Bun.sleep(DRAIN_MS)]);
      return child.signalCode ? KILLED : code;
    });
  }

  get alive(): boolean {
    return !hasEnded(this.#process);
  }

  /** It has ended, and so has all that it started. */
  get isSpent(): boolean {
    return !this.alive && this.#tree.isEmpty();
  }

  async run(script: string): Promise<number> {
    try {
      await this.#process.stdin.write(script);
      await this.#process.stdin.end();
    } catch {
      // It has ended, and its output and code say why.
    }
    return this.ended;
  }

  /** Ends it, and all that it started. */
  async stop(): Promise<void> {
    this.#tree.end("SIGKILL");
    await this.ended;
  }

  async #read(stream: ReadableStream<Uint8Array>): Promise<void> {
    for await (const text of textOf(stream)) this.onText(text);
  }
}
