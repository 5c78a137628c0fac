import type { SessionEvent, TurnResult } from "#cjh-core";
import { asCjhError, messageOf } from "#cjh-core/toolkit";
import { distrustOf, loadConfig } from "../../config/load.ts";
import type { Launch } from "../../harness/launch.ts";
import { type Attached, attachedFiles } from "../../live/attached-files.ts";
import { isSlashCommand, runSlashCommand } from "../../live/commands/index.ts";
import type { Outcome } from "../../live/commands/menu.ts";
import { LiveSession } from "../../live/live-session.ts";
import { trustProject, untrusted } from "../../live/trust.ts";
import type { Sender } from "../../live/unsent.ts";
import { findPlace } from "../../workspace/paths.ts";
import { ShareSwitch } from "../web/share-switch.ts";
import type { Invocation } from "./arguments.ts";
import { LineReader, MESSAGE_PROMPT } from "./line-reader.ts";
import { printer } from "./printer.ts";
import { askUser, confirm, confirmAction } from "./question.ts";
import { exitCodeOf, INTERRUPTED, unbegun } from "./report.ts";
import { onStopSignal, stderr, stdout } from "./terminal.ts";

/** Line-by-line chat. Resolves to the exit code, which is the last turn's. */
export async function chat({ flags, words, launch }: Invocation): Promise<number> {
  let attached: Attached | undefined = await attachedFiles(flags.file ?? [], launch.cwd);
  const draw = printer(stdout, stdout);
  const open = new Set<string>();
  const sharing = new ShareSwitch();
  let shown: string | undefined;
  let asking = Promise.resolve();
  let isOwnNews = false;
  /** For the watchers of `/web`. The terminal has shown it already. */
  const announce = (text: string): void => {
    isOwnNews = true;
    live?.announce(text);
    isOwnNews = false;
  };
  const onEvent = (event: SessionEvent): void => {
    if (isOwnNews) return;
    draw(event);
    if (event.type === "notice" || event.type === "error") {
      stdout.endLine();
      stderr.line(event.type === "error" ? event.message : event.text, event.type === "error" ? "red" : "yellow");
    } else if (event.type === "approval_request") {
      open.add(event.request_id);
      asking = asking.then(async () => {
        if (!open.has(event.request_id)) return;
        shown = event.request_id;
        const answer = await askUser(reader, event);
        shown = undefined;
        live?.approvals.answer(event.request_id, answer);
      });
    } else if (event.type === "approval_resolved") {
      open.delete(event.request_id);
      if (shown === event.request_id) reader.abandon();
    }
  };
  let live: LiveSession | undefined;
  let code = 0;
  let stopped = false;
  const stop = (): void => {
    stopped = true;
    live?.cancel();
    reader.close();
  };
  const interrupt = (): void => {
    if ((live?.busy || live?.isPreparing) && reader.isTerminal) live.cancel();
    else if (!reader.clearDraft()) stop();
  };
  const reader = new LineReader(interrupt);
  const sender: Sender = { restoreDraft: (unsent) => reader.restoreDraft(unsent.map(({ typed }) => typed).join("\n")) };
  const enter = (session: LiveSession): void => {
    if (session.folderQuestion) stderr.line(session.folderQuestion, "yellow");
    session.restoreUnsent(sender);
  };
  onStopSignal((signal) => (signal === "SIGINT" ? interrupt() : stop()));
  reader.onUnasked = (message) => {
    const steers = reader.isTerminal && live?.agent.session.isInTurn === true && !isSlashCommand(message);
    if (steers && message.trim()) live?.steer(message, sender);
    return steers;
  };

  try {
    await offerTrust(launch, reader);
    // Piped lines were written ahead, so none of them can answer the question of where to work.
    const worksHereIfMoved = launch.yes && !reader.isTerminal;
    live = await LiveSession.open({ ...launch, worksHereIfMoved }, { attended: true, onEvent });
  } catch (error) {
    reader.close();
    throw error;
  }
  if (reader.isTerminal)
    stdout.line(`cjh · ${live.agent.session.options.model.name} · session ${live.id} · /help`, "dim");
  if (reader.isTerminal) await live.prepare();
  stdout.endLine();
  enter(live);
  for (
    let line: string | undefined = words.join(" ");
    line !== undefined && !stopped;
    line = await reader.read(MESSAGE_PROMPT)
  ) {
    if (isSlashCommand(line)) {
      const { text, next, quit, onYes, checklist, share, prompt, isNews }: Outcome = await runSlashCommand(
        live,
        line,
      ).catch(complain);
      if (share !== undefined) await sharing.set(live, share).then((said) => stdout.line(said), complain);
      else if (text) stdout.line(text);
      if (isNews && text) announce(text);
      const leftOut = onYes && (launch.yes ? [] : await confirmAction(reader, checklist));
      if (onYes && Array.isArray(leftOut))
        await onYes(leftOut).then((done) => {
          stdout.line(done);
          announce(`${text}\n${done}`);
        }, complain);
      live = next ?? live;
      if (next) enter(next);
      sharing.follow(live);
      if (prompt) code = await runTurn(live.chat(prompt));
      if (quit) break;
    } else if (live.busy && line.trim()) live.steer(line, sender);
    else if (line.trim()) {
      const origin = reader.isTerminal ? { typed: line, files: [], sender } : undefined;
      code = await runTurn(live.chat(line + (attached?.text ?? ""), attached?.files, origin));
      if (!live.folderQuestion) attached = undefined;
    }
  }
  reader.close();
  await sharing.close();
  await live.close();
  return stopped ? INTERRUPTED : code;
}

/** Piped lines are messages, and no answer to this. */
async function offerTrust({ env, cwd }: Launch, reader: LineReader): Promise<void> {
  const config = await loadConfig(env, findPlace(cwd).root, () => {});
  const offer = untrusted(config);
  if (!offer) return;
  if (reader.isTerminal) stdout.line(offer, "yellow");
  if (reader.isTerminal && (await confirm(reader, "Trust it?"))) trustProject(config);
  else stderr.line(distrustOf(config) ?? "", "yellow");
}

/** Resolves to the exit code of a turn, or of the refusal to start it. */
function runTurn(turn: Promise<TurnResult>): Promise<number> {
  return turn.then(exitCodeOf, (error) => {
    complain(error);
    return exitCodeOf(unbegun(asCjhError(error)));
  });
}

function complain(error: unknown): Outcome {
  stderr.line(messageOf(error), "red");
  return {};
}
