import { closest } from "fastest-levenshtein";
import { breakdown } from "../core/compaction/breakdown.ts";
import { CjhError } from "../core/errors.ts";
import { shortCount } from "../core/text.ts";
import type { LiveSession } from "./live-session.ts";
import { sessionList } from "./session-list.ts";

export interface Outcome {
  text?: string;
  /** The session that the front end is in from now on. */
  next?: LiveSession;
  quit?: boolean;
  /** To be run if the user agrees to what `text` says. */
  onYes?: () => Promise<string>;
}

interface SlashCommand {
  usage?: string;
  summary: string;
  run(live: LiveSession, argument: string): Promise<Outcome>;
}

const moved = (next: LiveSession, verb: string): Outcome => ({ next, text: `${verb} session ${next.id}.` });

const COMMANDS: Record<string, SlashCommand> = {
  help: { summary: "List these commands", run: async () => ({ text: help() }) },
  new: { summary: "Start a new session", run: async (live) => moved(await live.replace({}), "Started") },
  sessions: {
    summary: "List stored sessions",
    run: async (live) => ({ text: await sessionList(live.agent.config.folder, { most: 20 }) }),
  },
  resume: {
    usage: "ID",
    summary: "Go on with a stored session",
    async run(live, id) {
      if (!id) throw new CjhError("usage", "Say which: /resume ID. /sessions lists them.");
      return id === live.id ? { text: "This is that session." } : moved(await live.replace({ resume: id }), "Resumed");
    },
  },
  fork: {
    summary: "Go on in a copy of this session",
    async run(live) {
      if (live.agent.session.nextId === 1) return { text: "There is nothing to fork yet." };
      return moved(await live.replace({ resume: live.id, fork: true }), `Forked ${live.id} as`);
    },
  },
  model: {
    usage: "[NAME]",
    summary: "Go on with another model",
    run: async ({ agent }, name) => ({ text: await (await import("./switching.ts")).switchModel(agent, name) }),
  },
  provider: {
    usage: "[NAME] [KEY]",
    summary: "Go on with another provider; a key is saved",
    run: async ({ agent }, words) => ({ text: await (await import("./switching.ts")).switchProvider(agent, words) }),
  },
  context: { summary: "Show what fills the context window", run: async (live) => ({ text: await contextView(live) }) },
  compact: {
    usage: "[what to keep]",
    summary: "Summarise earlier work now",
    run: async ({ agent }, wish) => ({ text: await agent.session.compact(wish) }),
  },
  plan: {
    usage: "[on|off]",
    summary: "Allow no change, or allow it again",
    async run({ agent }, argument) {
      agent.planning = argument ? !/^off$/i.test(argument) : !agent.planning;
      return { text: agent.planning ? "Plan mode is on: nothing can be changed." : "Plan mode is off." };
    },
  },
  undo: { summary: "Take back the last turn's file changes", run: (live) => moveFiles(live, "undo") },
  redo: { summary: "Bring back what was undone", run: (live) => moveFiles(live, "redo") },
  exit: { summary: "Leave; so does Ctrl+D", run: async () => ({ quit: true }) },
};

async function contextView({ agent: { session } }: LiveSession): Promise<string> {
  const { context, compactor } = session;
  if (!session.busy) await session.brief();
  const share = (tokens: number, of: number): string => `${Math.round((100 * tokens) / of)}%`;
  const rows = breakdown(context).map(
    ([name, tokens]) => `${shortCount(tokens).padStart(8)} ${share(tokens, context.tokens).padStart(4)}  ${name}`,
  );
  const total = `${shortCount(context.tokens)} tokens, ${share(context.tokens, compactor.window)} of a window of ${shortCount(compactor.window)}.`;
  return [`${total} It is made smaller past ${shortCount(compactor.threshold)}.`, ...rows].join("\n");
}

async function moveFiles({ agent }: LiveSession, direction: "undo" | "redo"): Promise<Outcome> {
  const { text, apply } = await (await import("./undo.ts")).planUndo(agent.config.folder, agent.place, direction);
  return { text, onYes: apply };
}

const ALIASES: Record<string, string> = { quit: "exit", clear: "new" };

/** A line that starts with a path, like `/etc/hosts is wrong`, is a message. */
export function isSlashCommand(line: string): boolean {
  return /^[/／][\w-]+(\s|$)/.test(line.trimStart());
}

/** A line that may hold a key, however its command is spelled, is kept in no history. */
export function mayHoldKey(line: string): boolean {
  return /^[/／]\S+\s+(\S+\s+\S|\S{20})/.test(line.trim());
}

export async function runSlashCommand(live: LiveSession, line: string): Promise<Outcome> {
  const [, typed = "", argument = ""] = /^[/／](\S+)\s*(.*)$/s.exec(line.trim()) ?? [];
  const name = typed.toLowerCase();
  const command = Object.entries(COMMANDS).find(([known]) => known === name || known === ALIASES[name])?.[1];
  if (command) return command.run(live, argument);
  throw new CjhError(
    "usage",
    `There is no /${typed}. The nearest is /${closest(name, Object.keys(COMMANDS))}; /help lists all.`,
  );
}

function help(): string {
  const rows = Object.entries(COMMANDS).map(
    ([name, { usage = "", summary }]) => `/${`${name} ${usage}`.padEnd(24)}${summary}`,
  );
  return rows.join("\n");
}
