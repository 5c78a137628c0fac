import { isObject, type JsonObject } from "../../core/json.ts";
import type { AssistantMessage, Call } from "../../core/model.ts";

/**
 * The order of a reply's pieces, where a provider wants them back in it. Text and calls are stored once, in the
 * message, so a slot has only a text's length or a call's place, and the `fields` that came with it.
 */
export type BlockSlot = { opaque?: JsonObject; chars?: number; call?: true; fields?: JsonObject };

export type ContentBlock =
  { opaque: JsonObject } | { text: string; fields?: JsonObject } | { call: Call; fields?: JsonObject };

/** For its own provider a message as it came, and for any other just its text and calls. */
export function toContentBlocks({ text, calls, extra, origin }: AssistantMessage, provider: string): ContentBlock[] {
  const slots =
    origin === provider && isObject(extra) && Array.isArray(extra.slots) ? (extra.slots as BlockSlot[]) : [];
  const lastText = slots.map(({ chars }) => chars !== undefined).lastIndexOf(true);
  const blocks: ContentBlock[] = [];
  let [at, called] = [0, 0];
  for (const [index, { opaque, chars, fields }] of slots.entries()) {
    const call = opaque || chars !== undefined ? undefined : calls[called++];
    if (opaque) blocks.push({ opaque });
    if (call) blocks.push({ call, fields });
    if (chars === undefined) continue;
    blocks.push({ text: text.slice(at, index === lastText ? undefined : at + chars), fields });
    at += chars;
  }
  const all = [...blocks, { text: lastText < 0 ? text : "" }, ...calls.slice(called).map((call) => ({ call }))];
  const kept = all.filter((block) => !("text" in block) || block.text.trim());
  // Reasoning that nothing follows is refused.
  while (kept.length > 0 && "opaque" in (kept.at(-1) ?? {})) kept.pop();
  return kept;
}
