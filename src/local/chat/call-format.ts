import type { JsonObject } from "#cjh-core";
import { attempt } from "#cjh-core/toolkit";

/**
 * How a model writes a call, as the fixed text between its parts:
 *
 *     open NAME first KEY assign VALUE close next KEY assign VALUE close last
 */
export interface CallFormat {
  open: string;
  first: string;
  next: string;
  last: string;
  /** What follows the name where there is no argument. */
  bare: string;
  /** Around a value in JSON. */
  json: ValueDelimiters;
  /** Around a string, where strings are written as they are. */
  raw?: ValueDelimiters;
  /** Between two calls, where a reply may have several. */
  between?: string;
}

interface ValueDelimiters {
  assign: string;
  close: string;
}

/** For a model whose template has no format that can be learnt. Many are trained on this one. */
export const DEFAULT_CALL_FORMAT: CallFormat = {
  open: '<tool_call>\n{"name": "',
  first: '", "arguments": {"',
  next: ', "',
  last: "}}\n</tool_call>",
  bare: '", "arguments": {}}\n</tool_call>',
  json: { assign: '": ', close: "" },
  between: "\n",
};

export const PROBE_TOOL_NAME = "probed_tool";
const [A, B] = ["probed_a", "probed_b"];
const TEXT = 'probed "text"';
const NUMBER = 271828;

/** Learns the format from how a template writes calls with these arguments. */
export function inferCallFormat(write: (calls: JsonObject[]) => string): CallFormat | undefined {
  const numbers = { [A]: NUMBER, [B]: NUMBER };
  const one = write([numbers]);
  const parts = split(one, [PROBE_TOOL_NAME, A, `${NUMBER}`, B, `${NUMBER}`]);
  const bare = split(write([{}]), [PROBE_TOOL_NAME])?.[1];
  if (!parts || !bare) return undefined;
  const [open = "", first = "", assign = "", next = "", , last = ""] = parts;
  // A format is told from prose by how it starts.
  if (!/^[<[{]\S/.test(open)) return undefined;
  const two = attempt(() => write([numbers, numbers])) ?? "";
  const gap = two.startsWith(one) && two.endsWith(one) ? two.slice(one.length, -one.length) : "?";
  const between = two.length >= 2 * one.length && !gap.trim() ? gap : undefined;
  const format = { open, first, next, last, bare, between, json: { assign, close: "" } };

  const texts = write([{ [A]: TEXT, [B]: TEXT }]);
  if (texts === one.replaceAll(`${NUMBER}`, JSON.stringify(TEXT))) return format;
  const [, , rawAssign = "", rawNext = "", , rawLast = ""] = split(texts, [PROBE_TOOL_NAME, A, TEXT, B, TEXT]) ?? [];
  const rawClose = /^\s*<[^>]+>/.exec(rawNext)?.[0];
  if (!rawClose || !rawLast.startsWith(rawClose)) return undefined;
  const rest = { next: rawNext.slice(rawClose.length), last: rawLast.slice(rawClose.length) };
  const close = next.slice(0, next.length - rest.next.length);
  if (close + rest.next !== next || close + rest.last !== last) return undefined;
  return { ...format, ...rest, json: { assign, close }, raw: { assign: rawAssign, close: rawClose } };
}

/** The text around `marks`, which must all be there in this order, and no more often. */
function split(text: string, markers: string[]): string[] | undefined {
  const parts = new RegExp(`^(.*?)${markers.join("(.*?)")}(.*)$`, "s").exec(text)?.slice(1);
  return parts?.some((part) => markers.some((mark) => part.includes(mark))) ? undefined : parts;
}

/** The start of `open` that tells a call from prose. */
export function callTrigger({ open }: CallFormat): string {
  return /^(<[^>]*>|\[[^\]]+\]|\S+)/.exec(open)?.[0] ?? open;
}
