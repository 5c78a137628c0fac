import { excerpt } from "../excerpt.ts";
import { isObject, type JsonObject, parseJson } from "../json.ts";
import type { Fold } from "../log.ts";
import type { Call, ResultMessage, UserMessage } from "../model.ts";
import { oneLine } from "../text.ts";
import type { Spill } from "./spill.ts";

/** An argument shorter than this says what the call was about, and stays. */
const LONG_ARGUMENT_CHARS = 80;

export const LONG_CALL_CHARS = 1000;

/** Matches any stub or cut, in text or in a call's JSON. */
export const STUB =
  /\[Folded[\w ,-]*: [^\]\n]*\.txt\]|(?<=":")\[Folded\](?=(\\n)?")|\[… (lines \d+-\d+|\d+ characters) cut …\]|\[the (line|\d lines) above: \d+ times in all\]/;

export const emptyFold = (): Fold => ({ type: "fold", results: {}, calls: {}, users: {} });

export function parseArguments({ args }: Call): JsonObject {
  const value = parseJson(args);
  return isObject(value) ? value : {};
}

/** By name, with those of a call that is passed on to another tool. */
export function findLongArguments(args: JsonObject): [name: string, text: string][] {
  return Object.entries(args).flatMap(([name, value]): [string, string][] => {
    if (isObject(value)) return findLongArguments(value);
    return typeof value === "string" && value.length >= LONG_ARGUMENT_CHARS && name !== "path" && !STUB.test(value)
      ? [[name, value]]
      : [];
  });
}

/** The call just above it says what it was about. */
export function resultStub({ name, text, isError, spill, callId }: ResultMessage, save: Spill): string {
  return `[Folded ${name}${isError ? " failure" : ""}: ${spill ?? save(callId, text)}]`;
}

/** The whole path is as long as a small edit, and the stubs around it name the same folder. */
const abridged = (path: string): string => path.replace(/.*(?=[\\/])/, "…");

/** Whether a stub may name this spill file without its folder. */
export const mayBeAbridged = (name: string): boolean => /-(args|old)\.txt$/.test(name);

export const isFolded = ({ args }: Call): boolean => args.includes("-args.txt]");

/** The arguments of an old edit that stays to show a file as it is now, less what it replaced, if that is long. */
export function withoutReplaced(call: Call, save: Spill): string | undefined {
  const args = parseArguments(call);
  const text = args.old_string;
  if (typeof text !== "string" || text.length < 2 * LONG_ARGUMENT_CHARS || STUB.test(text)) return undefined;
  return JSON.stringify({ ...args, old_string: `[Folded: ${abridged(save(`${call.id}-old`, text))}]` });
}

export function callStub(call: Call, save: Spill): string {
  const args = parseArguments(call);
  const longArguments = findLongArguments(args);
  const whole =
    longArguments.length === 1
      ? longArguments.map(([, text]) => text)
      : longArguments.map(([name, text]) => `=== ${name}\n${text}`);
  const path = save(`${call.id}-args`, whole.join("\n"));
  let place = `: ${call.args.length >= LONG_CALL_CHARS ? path : abridged(path)}`;
  return JSON.stringify(args, (name, value) => {
    if (!longArguments.some(([each, text]) => each === name && text === value)) return value;
    const stub = `${name === "command" ? `${oneLine(value, 60)} ` : ""}[Folded${place}]`;
    place = "";
    return stub;
  });
}

/** The ends of a text that is too long to stay, and the path of the whole. */
export function truncateMessage(message: UserMessage | ResultMessage, maxChars: number, save: Spill): string {
  // What has been cut before ends with the path already, and must not be saved over its whole.
  if (message.folded) return excerpt(message.text, maxChars, 0);
  const path =
    message.type === "user"
      ? save(`message-${message.id}`, message.text)
      : (message.spill ?? save(message.callId, message.text));
  return `${excerpt(message.text, maxChars)}\n[Whole: ${path}]`;
}
