import { existsSync } from "node:fs";
import { closest } from "fastest-levenshtein";
import { CjhError } from "#cjh-core";
import type { LiveSession } from "../live-session.ts";
import { sessionList } from "../session-list.ts";
import { fork, forkMenu, resume, sessionMenu, tree, treeMenu } from "./branches.ts";
import { asSlashCommand, skillsView } from "./extensions.ts";
import { folderMenu, setFolder } from "./folder.ts";
import type { Outcome, SlashCommand } from "./menu.ts";
import { setTheme, settingsMenu, settingsView, themeMenu } from "./settings.ts";
import { modelMenu, providerMenu, switchModel, switchProvider } from "./switching.ts";
import { contextView, tasksView } from "./views.ts";

const COMMANDS: readonly SlashCommand[] = [
  { name: "help", summary: "List these commands", anyTime: true, run: async (live) => ({ text: help(live) }) },
  {
    name: "new",
    aliases: ["clear"],
    summary: "Start a new session",
    run: (live, _, open) => live.replace({}, open).then((next) => ({ next, text: `Started session ${next.id}.` })),
  },
  { name: "resume", usage: "[ID]", summary: "Go on with a stored session", run: resume, menu: sessionMenu },
  {
    name: "sessions",
    summary: "List stored sessions",
    run: async ({ agent }) => ({ text: await sessionList(agent.config.folder, { most: 20 }) }),
    menu: sessionMenu,
  },
  { name: "fork", usage: "[N]", summary: "Go on in a copy, or from your Nth message", run: fork, menu: forkMenu },
  { name: "tree", usage: "[ID]", summary: "Show this session's branches, or go to one", run: tree, menu: treeMenu },
  {
    name: "folder",
    usage: "[PATH]",
    summary: "Say where to work, if the session's folder is gone",
    run: setFolder,
    menu: folderMenu,
  },
  {
    name: "model",
    usage: "[NAME]",
    summary: "Go on with another model",
    run: async (live, name) => ({ text: await switchModel(live, name) }),
    menu: ({ agent }) => modelMenu(agent),
  },
  {
    name: "provider",
    usage: "[NAME] [KEY]",
    summary: "Go on with another provider; a key is saved",
    run: async (live, words) => ({ text: await switchProvider(live, words) }),
    menu: async ({ agent }) => providerMenu(agent),
  },
  {
    name: "local",
    usage: "[SETTING VALUE]",
    summary: "Show or set a local model's thinking and sampling",
    anyTime: true,
    run: async ({ agent }, words) => ({ text: await (await import("./local.ts")).tuneLocal(agent, words) }),
    menu: async ({ agent }) => (await import("./local.ts")).localMenu(agent),
  },
  {
    name: "context",
    summary: "Show what fills the context window",
    anyTime: true,
    run: async ({ agent }) => ({ text: await contextView(agent) }),
  },
  {
    name: "compact",
    usage: "[WHAT TO KEEP]",
    summary: "Summarise earlier work now",
    run: async ({ agent }, wish) => ({ text: await agent.session.compactor.compact(wish), isNews: true }),
  },
  {
    name: "plan",
    usage: "[on|off]",
    summary: "Allow no change, or allow it again",
    anyTime: true,
    async run({ agent }, argument) {
      if (!/^(on|off|)$/i.test(argument))
        throw new CjhError("usage", "/plan takes only on or off. Send your message after it, by itself.");
      agent.setPlanning(argument ? !/^off$/i.test(argument) : !agent.planning);
      return { text: agent.planning ? "Plan mode is on: nothing can be changed." : "Plan mode is off." };
    },
  },
  {
    name: "undo",
    usage: "[PATH]",
    summary: "Take back the file changes of this session's last turn",
    run: async (live, path) => (await import("./undo.ts")).undoOrRedo(live, "undo", path),
  },
  {
    name: "redo",
    usage: "[PATH]",
    summary: "Bring back what was undone",
    run: async (live, path) => (await import("./undo.ts")).undoOrRedo(live, "redo", path),
  },
  {
    name: "task",
    aliases: ["tasks"],
    summary: "Show the to-do list and background jobs",
    anyTime: true,
    run: async ({ agent }) => ({ text: tasksView(agent), panel: "tasks" }),
  },
  {
    name: "skills",
    summary: "List the skills",
    anyTime: true,
    run: async ({ agent }) => ({ text: skillsView(agent, (name) => named(name) !== undefined) }),
  },
  {
    name: "mcp",
    summary: "Show the MCP servers, and try again those that failed",
    anyTime: true,
    async run({ agent }) {
      const { statusText } = await import("../../extensions/mcp/status.ts");
      return { text: statusText((await agent.extensions?.mcp?.survey(false)) ?? []) };
    },
  },
  {
    name: "web",
    usage: "[lan|off]",
    summary: "Serve this session to a browser or a phone",
    anyTime: true,
    run: async (_, share) => ({
      share,
      text: "Serving is changed where it was started: with /web in that terminal, or Ctrl+C for cjh web.",
    }),
  },
  {
    name: "theme",
    usage: "[NAME]",
    summary: "Change the colours",
    anyTime: true,
    run: async ({ agent }, name) => ({ text: await setTheme(agent, name) }),
    menu: async ({ agent }) => themeMenu(agent),
  },
  {
    name: "settings",
    summary: "Show what is set, and where",
    anyTime: true,
    run: async ({ agent }) => ({ text: settingsView(agent) }),
    menu: async ({ agent }) => settingsMenu(agent),
  },
  {
    name: "quit",
    aliases: ["exit"],
    summary: "Leave; so does Ctrl+D",
    anyTime: true,
    run: async () => ({ quit: true }),
  },
];

const named = (name: string): SlashCommand | undefined =>
  COMMANDS.find((each) => each.name === name || each.aliases?.includes(name));

/** With those of its skills and MCP servers, which cannot replace a built-in one. */
export function commandsOf(live: LiveSession | undefined): SlashCommand[] {
  const foreign = live?.agent.extensions?.commands.filter(({ name }) => !named(name.toLowerCase())) ?? [];
  return [...COMMANDS, ...foreign.map(asSlashCommand)];
}

/** The message that a line stands for, if it names a skill or an MCP server's prompt. */
export function expansionOf({ agent }: LiveSession, line: string): Promise<string> | undefined {
  const { name, argument } = partsOf(line);
  return named(name) ? undefined : agent.extensions?.findCommand(name)?.expand(argument);
}

function partsOf(line: string): { name: string; argument: string } {
  const [, typed = "", argument = ""] = /^[/／](\S+)\s*(.*)$/s.exec(line.trim()) ?? [];
  return { name: typed.toLowerCase(), argument };
}

/** A line that starts with a path, like `/etc/hosts is wrong` or `/tmp is full`, is a message. */
export function isSlashCommand(line: string): boolean {
  const word = /^[/／]([\p{L}\d_:-]+)(\s|$)/u.exec(line.trimStart())?.[1];
  return word !== undefined && (named(word.toLowerCase()) !== undefined || !existsSync(`/${word}`));
}

/** A line that may hold a key, however its command is spelled, is kept in no history. */
export function mayHoldKey(line: string): boolean {
  return /^[/／][\w-]+\s+(\S+\s+\S|\S{20})/.test(line.trim());
}

/** Throws where there is no such command, or it must wait. */
export function commandIn(live: LiveSession, line: string): { command: SlashCommand; argument: string } {
  const { name, argument } = partsOf(line);
  const foreign = live.agent.extensions?.findCommand(name);
  const command = named(name) ?? (foreign && asSlashCommand(foreign));
  if (!command) {
    const nearest = closest(
      name,
      commandsOf(live).map((each) => each.name),
    );
    throw new CjhError("usage", `There is no /${name}. The nearest is /${nearest}; /help lists all.`);
  }
  if (live.busy && !command.anyTime)
    throw new CjhError("busy", `/${command.name} must wait until the turn ends, or is interrupted.`);
  return { command, argument };
}

export async function runSlashCommand(live: LiveSession, line: string): Promise<Outcome> {
  const { command, argument } = commandIn(live, line);
  return command.run(live, argument);
}

export function helpRow(name: string, usage: string, summary: string): string {
  return `/${`${name} ${usage}`.padEnd(22)}  ${summary}`;
}

function help(live: LiveSession): string {
  return commandsOf(live)
    .map(({ name, usage = "", summary }) => helpRow(name, usage, summary))
    .join("\n");
}
