import { jsonrepair } from "jsonrepair";
import { isObject, type Json, type JsonObject, parseJson } from "./json.ts";

const CUT =
  "The arguments were cut short, so nothing was run. Send the call again; if it was long, do the work in smaller pieces.";

/**
 * A call's arguments as an object. Sloppy JSON is repaired, but JSON that was cut short never is: the call would run
 * with half of a command or a file. `atCut` says that the reply's output limit fell in or just after this call.
 */
export function readArguments(text: string, atCut: boolean): JsonObject {
  if (text.trim() === "" && !atCut) return {};
  let value = parseJson(text);
  if (value === undefined) {
    if (atCut || !isClosed(text)) throw new Error(CUT);
    value = repair(text);
  }
  if (typeof value === "string") value = parseJson(value);
  if (value === null) return {};
  if (!isObject(value))
    throw new Error("The arguments are not one JSON object, so nothing was run. Send the call again.");
  return value;
}

/** Whether every string and bracket that opens also closes. */
function isClosed(text: string): boolean {
  let depth = 0;
  let quote = "";
  for (let index = 0; index < text.length; index++) {
    const char = text[index];
    if (char === "\\") index++;
    else if (quote) quote = char === quote ? "" : quote;
    else if (char === '"' || char === "'") quote = char;
    else if (char === "{" || char === "[") depth++;
    else if (char === "}" || char === "]") depth--;
  }
  return depth <= 0 && !quote;
}

function repair(text: string): Json | undefined {
  // The repair drops a backslash that starts no JSON escape, which would turn `rm \*` into `rm *`.
  const escaped = text.replace(/\\(["'\\/bfnrt]|u[\da-fA-F]{4})?/g, (match, valid) => (valid ? match : "\\\\"));
  try {
    return JSON.parse(jsonrepair(escaped));
  } catch {
    return undefined;
  }
}
