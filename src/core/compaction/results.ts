import { messageOf } from "../errors.ts";
import { excerpt } from "../excerpt.ts";
import type { Call, Message, ResultMessage } from "../model.ts";
import { resultOf, type ToolOutput } from "../tool.ts";
import type { Spill } from "./spill.ts";

const DEFAULT_CHARS = 6000;

/** What the model gets of a tool's output: all of it, or an excerpt and the path of the whole. */
export function shortResult(
  call: Call,
  output: ToolOutput,
  resultChars: number | undefined,
  save: Spill,
  history: readonly Message[],
): ResultMessage {
  const { content, footer, view } = output;
  const maxChars = output.maxChars ?? resultChars ?? output.usualChars ?? DEFAULT_CHARS;

  const known = output.ifKnown && content.length > 2 * output.ifKnown.length ? holderOf(output, history) : undefined;
  if (known) return { ...resultOf(call, { content: output.ifKnown ?? "" }), view, sameAs: known.callId };
  let { spill } = output;
  let whole = spill && `[Whole: ${spill}]`;
  if (!spill && content.length > maxChars) {
    try {
      spill = save(call.id, content);
      whole = `[Whole: ${spill}]`;
    } catch (error) {
      whole = `[The whole could not be saved: ${messageOf(error)}]`;
    }
  }
  const shown = content.length > maxChars && output.shorten ? output.shorten(content) : excerpt(content, maxChars);
  const remarks = [whole, footer].filter(Boolean).join("\n");
  const text = remarks ? shown.replace(/\n$/, "") : shown;
  return { ...resultOf(call, { ...output, content: text, footer: remarks }), view, spill };
}

/** An earlier result with the same first line, which names a version of a file, and all of the other lines. */
function holderOf({ content, view }: ToolOutput, history: readonly Message[]): ResultMessage | undefined {
  const end = content.indexOf("\n");
  const [label, rows] = [content.slice(0, end + 1), `${content.slice(end).replace(/\n\[Of \d+ lines.*$/, "")}\n`];
  const holds = (text: string): boolean => text.startsWith(label) && `${text}\n`.includes(rows);
  return history.find(
    (message): message is ResultMessage =>
      message.type === "result" && message.view?.path === view?.path && !message.sameAs && holds(message.text),
  );
}
