import { excerpt } from "../excerpt.ts";
import type { Message } from "../model.ts";
import { SUMMARY_NOTE } from "../notes.ts";

/** Formats messages as one text, with each message cut to `maxChars`. */
export function formatTranscript(messages: readonly Message[], maxChars = Infinity): string {
  const parts = messages.map((message) => {
    const calls = message.type === "assistant" ? message.calls.map(({ name, args }) => `\n${name} ${args}`) : [];
    const isSummary = message.type === "user" && message.note === SUMMARY_NOTE;
    return `## ${message.type}\n${excerpt(message.text + calls.join(""), isSummary ? Infinity : maxChars)}`;
  });
  return parts.join("\n\n");
}
