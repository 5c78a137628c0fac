import { messageOf } from "../errors.ts";
import { excerpt } from "../excerpt.ts";
import type { Call, Message, ResultMessage } from "../model.ts";
import { type ToolOutput, toResultMessage } from "../tool.ts";
import type { Spill } from "./spill.ts";

const DEFAULT_CHARS = 6000;

/** What the model gets of a tool's output: all of it, or an excerpt and the path of the whole. */
export function shortenResult(
  call: Call,
  output: ToolOutput,
  resultChars: number | undefined,
  save: Spill,
  history: readonly Message[],
): ResultMessage {
  const { content, footer, view } = output;
  const maxChars = output.maxChars ?? resultChars ?? output.usualChars ?? DEFAULT_CHARS;

  const duplicate =
    output.ifKnown && content.length > 2 * output.ifKnown.length ? findDuplicate(output, history) : undefined;
  if (duplicate) return { ...toResultMessage(call, { content: output.ifKnown ?? "" }), view, sameAs: duplicate.callId };
  let { spill } = output;
  let fullOutputNote = spill && `[Whole: ${spill}]`;
  if (!spill && content.length > maxChars) {
    try {
      spill = save(call.id, content);
      fullOutputNote = `[Whole: ${spill}]`;
    } catch (error) {
      fullOutputNote = `[The whole could not be saved: ${messageOf(error)}]`;
    }
  }
  const shown = content.length > maxChars && output.shorten ? output.shorten(content) : excerpt(content, maxChars);
  const remarks = [fullOutputNote, footer].filter(Boolean).join("\n");
  const text = remarks ? shown.replace(/\n$/, "") : shown;
  return { ...toResultMessage(call, { ...output, content: text, footer: remarks }), view, spill };
}

/** An earlier result with the same first line, which names a version of a file, and all of the other lines. */
function findDuplicate({ content, view }: ToolOutput, history: readonly Message[]): ResultMessage | undefined {
  const end = content.indexOf("\n");
  const [label, rows] = [content.slice(0, end + 1), `${content.slice(end).replace(/\n\[Of \d+ lines.*$/, "")}\n`];
  const containsContent = (text: string): boolean => text.startsWith(label) && `${text}\n`.includes(rows);
  return history.find(
    (message): message is ResultMessage =>
      message.type === "result" &&
      message.view?.path === view?.path &&
      !message.sameAs &&
      containsContent(message.text),
  );
}
