import type { AvailableCommand } from "@agentclientprotocol/sdk";
import { CjhError } from "#cjh-core";
import { commandIn, commandsOf, helpRow } from "../../live/commands/index.ts";
import type { Outcome } from "../../live/commands/menu.ts";
import type { LiveSession } from "../../live/live-session.ts";

/** An editor's thread cannot move to another session, and the editor has its own colours and windows. */
const LEFT_TO_EDITOR = new Set(["new", "resume", "sessions", "fork", "tree", "folder", "theme", "web", "quit"]);

export function availableCommands(live: LiveSession): AvailableCommand[] {
  return commandsOf(live)
    .filter(({ name }) => !LEFT_TO_EDITOR.has(name))
    .map(({ name, summary, usage }) => ({ name, description: summary, input: usage ? { hint: usage } : undefined }));
}

/** Resolves to the message that the command stands for, if it is a skill or a prompt. */
export async function runCommand(
  live: LiveSession,
  line: string,
  tell: (text: string) => void,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { command, argument } = commandIn(live, line);
  const tool = `/${command.name}`;
  if (LEFT_TO_EDITOR.has(command.name))
    throw new CjhError(
      "usage",
      `${tool} does not work in an editor. Use the editor's own menus, or cjh in a terminal.`,
    );
  const { text, prompt, onYes } = command.name === "help" ? help(live) : await command.run(live, argument);
  if (text) tell(text);
  if (onYes) {
    const question = { tool, args: { changes: text ?? "" }, reason: "it changes files" };
    const isAgreed = live.launch.yes || (await live.approvals.ask(question, signal)).allow;
    signal.throwIfAborted();
    tell(isAgreed ? await onYes() : "Nothing was changed.");
  }
  return prompt;
}

function help(live: LiveSession): Outcome {
  const row = ({ name, input, description }: AvailableCommand): string => helpRow(name, input?.hint ?? "", description);
  return { text: availableCommands(live).map(row).join("\n") };
}
