import type { Context } from "../context.ts";
import { excerpt } from "../excerpt.ts";
import type { Message, Prompt } from "../model.ts";
import { SUMMARY_NOTE } from "../notes.ts";
import { survivesSummary } from "../rewrites.ts";
import { oneLine, tailOf } from "../text.ts";
import { messageTokens, textTokens } from "../tokens.ts";
import { RECENT_ROUNDS } from "./foldables.ts";
import { formatTranscript } from "./format-transcript.ts";
import type { Spill } from "./spill.ts";
import { failedCalls } from "./steps.ts";

const SUMMARY_REQUEST = `Write a summary of the work so far, for yourself to go on from memoizeWeak the messages above are replaced. Call no tool.
The user's messages, the instructions, the to-do list and the list of edited files are kept, so do not repeat them.
Give, tersely, with exact names, paths, commands and errors:
- what is done, and how it was checked
- what you learnt of the code, decisions and their reasons, and what was tried and failed
- what is under way, and the next steps`;

const MAX_FILES_NAMED = 500;

/** Where the messages that stay begin: at least `keep`, and of the recent rounds what fits `spareTokens` tokens. */
export function findSummaryBoundary(messages: readonly Message[], keep: number, spareTokens: number): number {
  let [cut, tokens, rounds] = [messages.length, 0, 0];
  for (let index = messages.length - 1; index >= 0; index--) {
    const message = messages[index] as Message;
    tokens += messageTokens(message);
    // A result stays with its call.
    if (message.type === "result") continue;
    if (message.type === "assistant") rounds++;
    // The model has not seen the newest results yet.
    const mustKeep = messages.length - cut < keep || (cut === messages.length && messages.at(-1)?.type !== "assistant");
    if (!mustKeep && (tokens > spareTokens || rounds > RECENT_ROUNDS)) break;
    cut = index;
  }
  return cut;
}

/** What a summary leaves of a paste. */
export const pasteTokens = (threshold: number): number => Math.max(1000, threshold / 16);

/** A message of the user's that is too long to keep for good. */
export function isLongPaste(message: Message, threshold: number): boolean {
  return message.type === "user" && !message.note && textTokens(message.text) > 2 * pasteTokens(threshold);
}

interface TokenLimits {
  threshold: number;
  window: number;
}

/** The id of the user's oldest message that a summary keeps, or 0 for all. They must leave most of the window for work. */
export function oldestKeptMessageId(context: Context, { threshold, window }: TokenLimits): number {
  let left = (window * 0.4) / context.scale;
  const own = context.messages.filter((message) => message.type === "user" && !message.note).reverse();
  const last = own.findIndex((message) => {
    left -= isLongPaste(message, threshold) ? pasteTokens(threshold) : messageTokens(message);
    return left < 0;
  });
  const oldest = last < 0 ? undefined : own[Math.max(0, last - 1)];
  return oldest?.type === "user" && oldest !== own.at(-1) ? (oldest.id ?? 0) : 0;
}

/** The estimated tokens that a summary up to `cut` would replace. */
export function replaceableTokens(context: Context, cut: number, limits: TokenLimits): number {
  const [{ messages, notes }, { threshold }, since] = [context, limits, oldestKeptMessageId(context, limits)];
  const replaced = messages.slice(0, cut);
  const share = (message: Message): number => {
    if (!survivesSummary(message, notes, since)) return messageTokens(message);
    return isLongPaste(message, threshold) ? textTokens(message.text) - pasteTokens(threshold) : 0;
  };
  return replaced.some(({ type }) => type !== "user") ? replaced.reduce((sum, message) => sum + share(message), 0) : 0;
}

const summaryRequest = (instructions?: string): string =>
  instructions ? `${SUMMARY_REQUEST}\nThe user asks of this summary: ${instructions}` : SUMMARY_REQUEST;

/** The session's own prompt and one more message, so that it is nearly all cached. */
export function buildAppendedSummaryPrompt({ system, tools, messages }: Prompt, instructions?: string): Prompt {
  return { system, tools, messages: [...messages, { type: "user", text: summaryRequest(instructions) }] };
}

/** For another model, or a history that is too long to send as it is. The longest messages give way first. */
export function buildStandaloneSummaryPrompt(
  messages: readonly Message[],
  maxTokens: number,
  instructions?: string,
): Prompt {
  let text = formatTranscript(messages);
  for (let maxChars = 4000; maxChars >= 250 && textTokens(text) > maxTokens; maxChars /= 2)
    text = formatTranscript(messages, maxChars);
  text = excerpt(text, Math.floor((text.length * maxTokens) / textTokens(text)));
  return {
    system: "You are a coding agent. This is the record of your work.",
    tools: [],
    messages: [{ type: "user", text: `${text}\n\n${summaryRequest(instructions)}` }],
  };
}

/** A summary that needs no model: the last one, and then a line for each step. */
export function buildFallbackSummary(messages: readonly Message[], maxChars: number): string {
  const failed = failedCalls(messages);
  const steps = messages.flatMap((message) => {
    if (message.type !== "assistant") return [];
    const calls = message.calls.map(
      ({ id, name, args }) => `- ${name} ${oneLine(args, 120)}${failed.has(id) ? " (failed)" : ""}`,
    );
    return [oneLine(message.text, 400), ...calls].filter(Boolean);
  });
  const last =
    messages
      .find((message) => message.type === "user" && message.note === SUMMARY_NOTE)
      ?.text.split("\n\nEdited files:")[0] ?? "";
  const earlier = excerpt(last, Math.floor(maxChars / 2));
  return [earlier, `The last steps:\n${tailOf(steps.join("\n"), maxChars - earlier.length)}`]
    .filter(Boolean)
    .join("\n");
}

/** The note that takes the place of `replaced`. They are saved, so that nothing is out of reach. */
export function buildSummaryNote(
  summary: string,
  replaced: readonly Message[],
  context: Context,
  alsoChanged: readonly string[],
  save: Spill,
  name: string,
): string {
  const whole = saveIfPossible(save, name, formatTranscript(replaced));
  const { tasks } = context;
  const changed = new Set([...alsoChanged, ...context.changed]);
  const files = [...changed].slice(-MAX_FILES_NAMED);
  const more = changed.size > files.length ? `, and ${changed.size - files.length} more` : "";
  return [
    `Your work so far${whole}:\n${summary.trim()}`,
    files.length > 0 && `Edited files: ${files.join(", ")}${more}`,
    tasks.length > 0 && `To-do list:\n${tasks.map(({ status, content }) => `- [${status}] ${content}`).join("\n")}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** The log has it all in any case, so a summary can do without the file. */
function saveIfPossible(save: Spill, name: string, text: string): string {
  try {
    return ` (whole: ${save(name, text)})`;
  } catch {
    return "";
  }
}
