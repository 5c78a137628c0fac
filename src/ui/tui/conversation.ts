import type { Model, SessionEvent } from "#cjh-core";
import { messageOf } from "#cjh-core/toolkit";
import { distrustOf } from "../../config/load.ts";
import { THEME_NAMES, themeNamed } from "../../config/themes.ts";
import type { Attached, Sent } from "../../live/attached-files.ts";
import { commandIn, isSlashCommand, mayHoldKey } from "../../live/commands/index.ts";
import type { Menu, MenuItem, Outcome } from "../../live/commands/menu.ts";
import { historyOf } from "../../live/history.ts";
import type { LiveSession } from "../../live/live-session.ts";
import { recentSessions } from "../../live/session-list.ts";
import { branchOf } from "../../live/status.ts";
import type { Sender } from "../../live/unsent.ts";
import { ShareSwitch } from "../web/share-switch.ts";
import type { App } from "./app.ts";
import { askText } from "./dialogs/field.ts";
import { pick } from "./dialogs/picker.ts";
import { approve, confirmAction } from "./dialogs/questions.ts";

/** A user may have turned to something else by now. */
const LONG_MS = 10_000;
/** What is not needed for the first frame waits for this long. */
const LATER_MS = 100;
const RECENT = 4;

const KEYS = `Enter                    Send; while it works, the model gets it at the next round
Shift+Enter, Ctrl+J      Start a line. After Ctrl+E, Enter does, and Alt+Enter sends
Esc                      Interrupt
PgUp, PgDn, the wheel    Scroll
Ctrl+O, a click          Unfold all cards, or one
Ctrl+Y, a drag           Copy the last reply, or what you select`;

/** Takes what the user sends to the session, and the session's events to the screen. */
export class Conversation implements Sender {
  readonly sharing = new ShareSwitch(() => {
    if (!this.#app.dialogs.shown) this.#showTheme();
    this.#app.redraw();
  });
  readonly #app: App;
  /** Goes with the first message. */
  #attached: Attached | undefined;
  /** From a session that is being opened. */
  readonly #early: string[] = [];
  readonly #questions = new Map<string, AbortController>();
  #turnBegan: number | undefined;
  #prepared: Model | undefined;
  #isAskingForFolder = false;

  constructor(app: App, attached?: Attached) {
    this.#app = app;
    this.#attached = attached;
  }

  adopt(live: LiveSession): void {
    const { agent } = live;
    const { transcript } = this.#app;
    if (this.#app.live || live.launch.resume) transcript.load(historyOf(live));
    for (const text of this.#early.splice(0)) transcript.note(text, "warning");
    this.#app.live = live;
    this.#app.facts.branch = branchOf(agent);
    const { theme } = agent.config.settings;
    if (!themeNamed(theme))
      transcript.note(`There is no theme ${theme}. Set one of ${THEME_NAMES.join(", ")}.`, "warning");
    const distrust = distrustOf(agent.config);
    if (distrust) transcript.note(distrust, "warning");
    this.#showTheme();
    this.#prepare(live);
    live.restoreUnsent(this);
    if (live.folderQuestion) this.#askForFolder(live);
    if (transcript.isEmpty) this.#attempt(this.#findRecent(live));
    setTimeout(async () => {
      if (this.#app.live === live) this.#app.facts.isSandboxed = await agent.isSandboxed().catch(() => false);
      this.#app.redraw();
    }, LATER_MS).unref();
  }

  readonly onEvent = (event: SessionEvent): void => {
    const { transcript, activity } = this.#app;
    if (event.type === "notice" && event.session_id !== this.#app.live?.id) this.#early.push(event.text);
    else transcript.hear(event);
    if (event.type === "user_message" && this.#turnBegan === undefined) this.#attempt(this.#watchTurn());
    activity.hear(event);
    if (event.type === "approval_request") void this.#approve(event);
    if (event.type === "approval_resolved") this.#questions.get(event.request_id)?.abort();
    if (event.type === "tool_result" && this.#app.live) this.#app.facts.branch = branchOf(this.#app.live.agent);
    if (event.type === "done" && event.finish_reason !== "cancelled") this.#alert("The turn has ended.");
    this.#app.redraw();
  };

  /** Says whether it took the text. */
  send(text: string): boolean {
    const { live } = this.#app;
    const { activity, transcript, composer } = this.#app;
    if (!live) return false;
    if (live.folderQuestion && !live.busy && !isSlashCommand(text)) {
      this.#askForFolder(live);
      return false;
    }
    const command = /^[!！]\s*(\S.*)/s.exec(text)?.[1];
    try {
      if (isSlashCommand(text)) commandIn(live, text);
      else if (live.busy ? command || this.#turnBegan === undefined : activity.isBusy && !live.isPreparing)
        throw new Error("That must wait until this ends, or Esc interrupts it.");
    } catch (error) {
      transcript.note(messageOf(error), "warning");
      transcript.toBottom();
      return false;
    }
    if (!mayHoldKey(text)) composer.history.add(live.id, live.agent.redactor.redact(text));
    transcript.toBottom();
    if (isSlashCommand(text)) this.#attempt(this.#command(live, text));
    else if (command) this.#attempt(activity.during("Running bash", () => live.shell(command)));
    else if (live.busy) live.steer(text, this);
    else this.#attempt(this.#chat(live, text));
    return true;
  }

  /** What was queued goes back to the draft. */
  interrupt(): void {
    const queued = this.#app.live?.takeSteering() ?? [];
    if (queued.length > 0) this.#app.composer.restore(queued.join("\n"));
    this.#app.live?.cancel();
  }

  restoreDraft(messages: Sent[]): boolean {
    if (this.#app.screen.renderer.isDestroyed) return false;
    this.#app.composer.restore(messages.map(({ typed }) => typed).join("\n"));
    this.#app.redraw();
    return true;
  }

  #askForFolder(live: LiveSession): void {
    if (this.#isAskingForFolder) return;
    this.#isAskingForFolder = true;
    this.#app.transcript.note(live.folderQuestion ?? "", "warning");
    this.#attempt(
      this.#command(live, "/folder").finally(() => {
        this.#isAskingForFolder = false;
      }),
    );
  }

  #prepare(live: LiveSession): void {
    const { model } = live.agent.session.options;
    if (model.prepare && model !== this.#prepared)
      this.#attempt(this.#app.activity.during(`Loading ${model.name}`, () => live.prepare()));
    this.#prepared = model;
  }

  async #findRecent({ agent: { config, place } }: LiveSession): Promise<void> {
    await this.#app.screen.renderer.idle();
    this.#app.recent = await recentSessions(config.folder, place.cwd, RECENT);
  }

  async #chat(live: LiveSession, text: string): Promise<void> {
    const attached = this.#attached;
    this.#attached = undefined;
    this.#app.facts.branch = branchOf(live.agent);
    // The status bar needs the window, and the summary line the prices.
    setTimeout(() => live.agent.session.options.model.study?.(), LATER_MS).unref();
    this.#attempt(live.chat(text + (attached?.text ?? ""), attached?.files, { typed: text, files: [], sender: this }));
    await this.#watchTurn();
  }

  /** It may have been begun from a browser. */
  async #watchTurn(): Promise<void> {
    this.#turnBegan = Date.now();
    await this.#app.activity.during("Waiting for the model", async () => this.#app.live?.untilIdle());
    this.#turnBegan = undefined;
  }

  async #command(live: LiveSession, line: string): Promise<void> {
    const { activity } = this.#app;
    const { command, argument } = commandIn(live, line);
    const label = `/${command.name}`;
    const menu = argument ? undefined : await activity.during(label, async () => command.menu?.(live));
    if (menu) {
      const picked = await this.#pick(menu);
      if (picked) await this.#command(live, picked);
      return;
    }
    const outcome = await activity.during(label, () => command.run(live, argument));
    await this.#show(command.name === "help" ? { text: `${outcome.text}\n\n${KEYS}` } : outcome, live);
  }

  /** Resolves to a command line. */
  async #pick({ title, items, typedLine }: Menu): Promise<string | undefined> {
    const { dialogs } = this.#app;
    const item = await pick<MenuItem>(dialogs, title, items, {
      onPoint: ({ theme }) => theme && this.#showTheme(theme),
      itemFor: typedLine ? (typed) => ({ label: typed, line: `${typedLine} ${typed}` }) : undefined,
    });
    if (!item) this.#showTheme();
    if (!item?.ask) return item?.line;
    const word = await askText(dialogs, item.ask.what, item.ask);
    return word && `${item.line} ${word}`;
  }

  async #show(
    { text = "", next, draft, panel, quit, onYes, checklist, share, prompt, isNews }: Outcome,
    live: LiveSession,
  ): Promise<void> {
    const app = this.#app;
    if (next) this.adopt(next);
    else if (app.live) this.#prepare(app.live);
    if (draft) app.composer.restore(draft);
    this.#showTheme();
    this.sharing.follow(next ?? live);
    if (quit) app.quit(0);
    else if (prompt) await this.#chat(live, prompt);
    else if (share !== undefined) app.transcript.note(await this.sharing.set(live, share));
    else if (panel) app.toggleTasks();
    else if (isNews) live.announce(text);
    else if (!onYes) app.transcript.note(text);
    else {
      const leftOut = live.launch.yes ? [] : await confirmAction(app.dialogs, text, checklist);
      if (leftOut) live.announce(`${text}\n${await onYes(leftOut)}`);
    }
  }

  async #approve(event: SessionEvent & { type: "approval_request" }): Promise<void> {
    const { live, dialogs, composer, typedAt } = this.#app;
    const withdrawn = new AbortController();
    this.#questions.set(event.request_id, withdrawn);
    this.#alert("A call waits for your approval.");
    const answer = await approve(dialogs, event, composer.editor.isEmpty ? undefined : typedAt, withdrawn.signal);
    this.#questions.delete(event.request_id);
    live?.approvals.answer(event.request_id, answer);
  }

  #alert(message: string): void {
    const { screen } = this.#app;
    if (!screen.hasFocus || Date.now() - (this.#turnBegan ?? Infinity) > LONG_MS) screen.alert(message);
  }

  #showTheme(name = this.#app.live?.agent.config.settings.theme): void {
    this.#app.screen.theme = themeNamed(name) ?? THEME_NAMES[0];
  }

  #attempt(work: Promise<unknown>): void {
    work.catch((error) => this.#app.transcript.note(messageOf(error), "bad")).finally(() => this.#app.redraw());
  }
}
