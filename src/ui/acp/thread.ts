import type { AgentContext, ContentBlock, ResumeSessionResponse, StopReason } from "@agentclientprotocol/sdk";
import { CjhError, type SessionEvent } from "#cjh-core";
import { onAbort } from "#cjh-core/toolkit";
import { distrustOf } from "../../config/load.ts";
import type { Launch } from "../../harness/launch.ts";
import { isSlashCommand } from "../../live/commands/index.ts";
import { LiveSession } from "../../live/live-session.ts";
import { fenced } from "./calls.ts";
import { runCommand } from "./commands.ts";
import { Controls } from "./controls.ts";
import { Permissions } from "./permissions.ts";
import { messageIn } from "./prompt.ts";
import { View } from "./view.ts";

/** One session, as an editor has it open. */
export class Thread {
  readonly live: LiveSession;
  readonly controls: Controls;
  readonly #view: View;
  /** What happened before the editor could know the session's id. */
  readonly #early: SessionEvent[];
  #running: { stop: AbortController; ended: Promise<unknown> } | undefined;

  static async open(launch: Launch, client: AgentContext, showsNotices: boolean): Promise<Thread> {
    const early: SessionEvent[] = [];
    let hear = (event: SessionEvent): void => void early.push(event);
    const live = await LiveSession.open(launch, { attended: true, onEvent: (event) => hear(event) });
    const view = new View(live, client, showsNotices);
    const permissions = new Permissions(live, client, view);
    const distrust = distrustOf(live.agent.config);
    if (distrust) live.agent.session.emit({ type: "notice", text: distrust });
    const thread = new Thread(live, view, early);
    hear = (event) => {
      view.hear(event);
      permissions.hear(event);
      if (event.type !== "round") return;
      live.agent.session.options.model.study?.();
      thread.controls.refresh();
    };
    return thread;
  }

  private constructor(live: LiveSession, view: View, early: SessionEvent[]) {
    this.live = live;
    this.controls = new Controls(live, view);
    this.#view = view;
    this.#early = early;
  }

  replay(): Promise<void> {
    return this.#view.replay();
  }

  /** For the answer that opens it. The rest follows that answer, since an editor drops news of an unknown session. */
  present(): ResumeSessionResponse {
    setTimeout(() => {
      for (const event of this.#early.splice(0)) this.#view.hear(event);
      this.controls.begin();
    });
    return this.controls.state;
  }

  /** `withdrawn` is the request's own signal. */
  async prompt(blocks: ContentBlock[], withdrawn: AbortSignal): Promise<StopReason> {
    const former = this.#running;
    if (former && !former.stop.signal.aborted)
      throw new CjhError("busy", "A turn is running in this session. Wait for it, or cancel it.");
    const stop = new AbortController();
    const work = Promise.resolve(former?.ended).then(() => this.#run(blocks, stop.signal));
    const running = { stop, ended: work.catch(() => {}) };
    this.#running = running;
    const stopListening = onAbort(withdrawn, () => this.cancel());
    try {
      const reason = await work;
      return stop.signal.aborted ? "cancelled" : reason;
    } catch (error) {
      if (stop.signal.aborted) return "cancelled";
      throw error;
    } finally {
      stopListening();
      if (this.#running === running) this.#running = undefined;
      this.controls.refresh();
      await this.#view.settle();
    }
  }

  cancel(): void {
    this.#running?.stop.abort();
    this.live.cancel();
  }

  async close(): Promise<void> {
    this.cancel();
    await this.#running?.ended;
    await this.live.close();
  }

  async #run(blocks: ContentBlock[], signal: AbortSignal): Promise<StopReason> {
    const { said, attached } = await messageIn(blocks);
    signal.throwIfAborted();
    const tell = (text: string): void => this.#view.say(text.includes("\n") ? fenced(text) : text);
    const message = isSlashCommand(said) ? await runCommand(this.live, said, tell, signal) : said;
    if (message === undefined) return "end_turn";
    signal.throwIfAborted();
    if (this.live.folderQuestion) {
      const advice = "Open the folder where it is now, and load this session there.";
      throw new CjhError("usage", `The folder ${this.live.agent.place.cwd} is gone. ${advice}`);
    }
    const { error, finishReason } = await this.live.chat((message + attached.text).trimStart(), attached.files);
    if (!error) return "end_turn";
    if (finishReason !== "limit" && error.code !== "refused") throw error;
    // A stop reason carries no words, and these say what to do next.
    this.#view.say(error.message);
    if (error.code === "refused") return "refusal";
    return error.code === "limit" && /token/.test(error.message) ? "max_tokens" : "max_turn_requests";
  }
}
