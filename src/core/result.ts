import { messageOf } from "./errors.ts";
import { excerpt } from "./excerpt.ts";
import type { Store } from "./log.ts";
import type { Call, ResultMessage } from "./model.ts";
import { wellFormed } from "./text.ts";
import type { ToolOutput } from "./tool.ts";

const DEFAULT_CHARS = 6000;

/** What the model gets of a tool's output: all of it, or an excerpt and the path of the whole. */
export function toResult(
  call: Call,
  output: ToolOutput,
  limits: { resultChars?: number; store?: Store },
): ResultMessage {
  const { content, footer, isError } = output;
  const maxChars = output.maxChars ?? limits.resultChars ?? output.usualChars ?? DEFAULT_CHARS;
  let { spill } = output;
  let whole = spill && `[Whole: ${spill}]`;
  if (!spill && content.length > maxChars && limits.store) {
    try {
      spill = limits.store.spill(call.id, content);
      whole = `[Whole: ${spill}]`;
    } catch (error) {
      whole = `[The whole could not be saved: ${messageOf(error)}]`;
    }
  }
  const shown = excerpt(content, maxChars);
  const lines = [whole || footer ? shown.replace(/\n$/, "") : shown, whole, footer].filter(Boolean);
  const text = wellFormed(lines.join("\n")) || "(no output)";
  return { type: "result", callId: call.id, name: call.name, text, files: output.files, isError, spill };
}
