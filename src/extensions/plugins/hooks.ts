import type { Middleware, TurnResult } from "#cjh-core";
import { messageOf, oneLine } from "#cjh-core/toolkit";
import type { Surroundings } from "../source.ts";
import { type HookEvent, type Plugin, scriptIn } from "./manifest.ts";
import { commandFor, type Ending, runProgram } from "./script.ts";
import type { PluginSource } from "./source.ts";

const HOOK_SECONDS = 10;
/** Starting a process would compete with the sending of the first request. */
const SENDING_MS = 10;

/** Runs each plugin's hooks, in the order of the plugins. */
export class Hooks {
  readonly #source: PluginSource;
  readonly #around: Surroundings;
  #started: Promise<unknown> | undefined;
  #ending: Promise<unknown> = Promise.resolve();

  constructor(source: PluginSource, around: Surroundings) {
    this.#source = source;
    this.#around = around;
  }

  readonly middleware: Middleware = async ({ tool, args }, { callId: call_id, signal }, next) => {
    await this.#started;
    let refusal: string | undefined;
    for (const plugin of this.#with("on_tool_call")) {
      const ending = await this.#run(plugin, "on_tool_call", { tool, call_id, args }, signal);
      if (ending && (ending.code !== 0 || ending.failure))
        refusal ??= `Not run: the plugin ${plugin.name} refused it. ${reasonIn(ending)}`;
    }
    if (refusal) throw new Error(refusal);
    let output = await next();
    for (const plugin of this.#with("on_tool_result")) {
      const ending = await this.#run(plugin, "on_tool_result", { tool, call_id, content: output.content }, signal);
      // It is no longer the file's text, so it must not stand for that in a later read.
      if (
        ending?.code === 0 &&
        !ending.failure &&
        ending.stdout.trim() &&
        ending.stdout.trimEnd() !== output.content.trimEnd()
      )
        output = { ...output, content: ending.stdout, view: undefined, ifKnown: undefined };
    }
    return output;
  };

  /** Only the first time does anything. A call waits for these, and a request does not. */
  beginSession(): void {
    if (this.#with("on_session_start").length > 0)
      this.#started ??= Bun.sleep(SENDING_MS).then(() => this.#tell("on_session_start", {}));
  }

  /** `record` runs the hooks so that undo covers what they change. */
  endTurn(
    { finishReason: finish_reason, summary, reply }: Pick<TurnResult, "finishReason" | "summary" | "reply">,
    record: (run: () => Promise<void>) => Promise<void>,
  ): void {
    if (this.#with("on_turn_end").length === 0) return;
    const earlier = Promise.all([this.#started, this.#ending]);
    this.#ending = record(() => earlier.then(() => this.#tell("on_turn_end", { finish_reason, summary, reply })));
  }

  async close(): Promise<void> {
    await Promise.all([this.#started, this.#ending]);
  }

  #with(event: HookEvent): Plugin[] {
    return this.#source.plugins.filter(({ hooks }) => hooks[event]);
  }

  async #tell(event: HookEvent, data: object): Promise<void> {
    const { sessionId: session_id, place } = this.#around;
    await Promise.all(
      this.#with(event).map((plugin) => this.#run(plugin, event, { session_id, cwd: place.cwd, ...data })),
    );
  }

  /** Undefined for a plugin that has never passed its verification. One that did has a hook that fails, and so refuses. */
  async #run(plugin: Plugin, event: HookEvent, data: object, signal?: AbortSignal): Promise<Ending | undefined> {
    const fault = await this.#source.faultOf(plugin);
    if (fault)
      return this.#source.hasPassed(plugin)
        ? failed(`cannot run until a new session starts. ${fault.replace(/\.$/, "")}`)
        : undefined;
    const { folder: pluginFolder, hooks, hook_timeout_seconds: seconds = HOOK_SECONDS } = plugin;
    const run = async (): Promise<Ending> => {
      const command = commandFor(scriptIn(plugin, hooks[event] ?? ""));
      return runProgram(this.#around, { command, pluginFolder, payload: ["CJH_HOOK_DATA", data], seconds, signal });
    };
    const ending = await run().catch((error): Ending => {
      signal?.throwIfAborted();
      return failed(`could not start: ${messageOf(error)}`);
    });
    // A filter that has nothing to say often ends with grep's 1, and says nothing on stderr.
    const isBroken =
      ending.failure || (event !== "on_tool_call" && ending.code !== 0 && (ending.code > 1 || ending.stderr));
    if (isBroken) this.#around.warn(`The ${event} hook of the plugin ${plugin.name} failed. ${reasonIn(ending)}`);
    return ending;
  }
}

function failed(failure: string): Ending {
  return { stdout: "", stderr: "", code: 127, failure };
}

function reasonIn({ stdout, stderr, code, failure }: Ending): string {
  return failure ? `Its hook ${failure}.` : oneLine(`${stdout} ${stderr}`, 1000) || `Its hook ended with ${code}.`;
}
