import type { ClientMessage } from "../../../../live/hub/messages.ts";
import { expected } from "./acks.ts";
import { isInside, outbox, socket } from "./connection.ts";
import { draft, setDraft } from "./draft.ts";
import { session } from "./session.ts";
import { tell } from "./view.ts";

/** The server's limit. */
const MAX_CHARS = 1_000_000;
/** `/etc/hosts is wrong` is none. Of `/tmp is full` only the server can tell, and it takes that as a message. */
const COMMAND = /^\s*([/／][\w-]+(\s|$)|[!！]\s*\S)/;

/** Commands that set plan mode or the model. One with a key is left out, since waiting messages are shown. */
const SETTING = /^\/(plan|model|provider) \S+$/;

/** Whether the draft would go as a command. A plain chat has no shell. */
export function isCommand({ text, files }: typeof draft): boolean {
  return files.length === 0 && COMMAND.test(text) && !(session.state?.chat && /^\s*[!！]/.test(text));
}

/** While a turn runs, the draft goes in at its next round, or else waits for a turn of its own. */
export function submit(when: "next round" | "next turn"): void {
  const { text, files } = draft;
  const isBusy = session.state?.busy;
  if (!text.trim() && files.length === 0) return;
  if (text.length > MAX_CHARS) tell("That is over 1,000,000 characters. Attach it as a file.", true);
  else if (isBusy && isCommand(draft) && /^\s*[!！]/.test(text)) tell("A turn is running. Wait, or stop it.", true);
  else {
    const steers = isBusy && when === "next round" && files.length === 0;
    outbox.add({ type: isCommand(draft) ? "command" : steers ? "steer" : "chat", text, files });
    setDraft({ text: "", files: [] });
  }
}

/** For what would make no sense later, and so is not kept while the link is down. Says whether it went. */
export function sendNow(message: ClientMessage): boolean {
  if (isInside()) socket.send(message);
  else tell("cjh is not connected. Try again when it is.", true);
  return isInside();
}

export function command(line: string): void {
  // A setting goes through the outbox, so that a later message cannot arrive without it.
  if (SETTING.test(line)) outbox.add({ type: "command", text: line, files: [], isSetting: true });
  else sendNow({ type: "command", line, menu: true });
}

/** The session has the message and what was done of it, so neither is repeated. */
export function retryTurn(): void {
  outbox.add({ type: "chat", text: "Try again.", files: [] });
}

export function stop(): void {
  sendNow({ type: "cancel" });
}

export function refreshLocalPanel(): void {
  if (isInside()) expected.refreshes++;
  command("/local");
}
