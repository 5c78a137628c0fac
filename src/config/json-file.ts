import { readFileSync } from "node:fs";
import * as v from "valibot";
import { CjhError } from "#cjh-core";
import { attempt, isObject, messageOf } from "#cjh-core/toolkit";
import { bareKey, hintFor } from "./spelling.ts";

const MAX_BYTES = 1024 * 1024;
const MAX_DEPTH = 32;
const TOO_DEEP = `it is nested more than ${MAX_DEPTH} deep`;

/** The parts of a valibot schema that say which keys it knows. */
interface Shape {
  type: string;
  wrapped?: Shape;
  entries?: Record<string, Shape>;
  value?: Shape;
  item?: Shape;
}

export async function readText(path: string, given?: Blob): Promise<string> {
  if ((given ?? Bun.file(path)).size > MAX_BYTES)
    throw new CjhError("usage", `${path} is larger than 1 MB. Is it the right file?`);
  // A read in the background would start threads, which takes longer than the read.
  const text = await Promise.try(() => (given ?? new Blob([readFileSync(path)])).text()).catch((error) => {
    throw new CjhError("usage", `${path} cannot be read: ${messageOf(error)}`);
  });
  if (/[\0\uFFFD]/.test(text)) throw new CjhError("usage", `${path} is not UTF-8. Save it as UTF-8.`);
  return text;
}

/** Reads a file that people type: comments, trailing commas and any spelling of a key are fine. */
export async function parseTyped<T>(
  path: string,
  text: string,
  schema: v.GenericSchema<unknown, T>,
  warn: Warn,
): Promise<T> {
  const refuse = (problem: string): never => {
    throw new CjhError("usage", `${path}: ${problem}. Mend the file and run again.`);
  };
  const value = plainJson(text) ?? (await import("./jsonc.ts")).parseJsonc(text, refuse, TOO_DEEP);
  if (!isObject(value)) refuse("it must hold one object, in { }");

  const parsed = v.safeParse(schema, normalised(value, schema, [], { warn: (m) => warn(`${path}: ${m}`), refuse }));
  return parsed.success ? parsed.output : refuse(parsed.issues.map(describeIssue).join("; "));
}

export type Warn = (message: string) => void;

/**
 * Parses strict JSON, which most files are, without loading the lenient parser at every start. A repeated key makes the
 * result have fewer quotes than the text; such a file is left to the lenient parser, which names the key.
 */
function plainJson(text: string): unknown {
  const quotes = (json: string): number => json.split(/"|\\u0022/).length;
  return attempt(() => {
    const value: unknown = JSON.parse(text);
    return quotes(JSON.stringify(value)) === quotes(text) ? value : undefined;
  });
}

function normalised(
  value: unknown,
  shape: Shape | undefined,
  at: string[],
  tell: Record<"warn" | "refuse", Warn>,
): unknown {
  if (at.length > MAX_DEPTH) tell.refuse(TOO_DEEP);
  const { type, entries, value: each, item } = shape?.wrapped ?? shape ?? { type: "unknown" };
  if (Array.isArray(value)) {
    if (type === "object" || type === "record") tell.refuse(`${at.join(".")} must be an object, in { }`);
    return value.map((one, index) => normalised(one, item, [...at, String(index)], tell));
  }
  if (!isObject(value)) return value;
  const known = Object.keys(entries ?? {});
  const result = new Map<string, unknown>();
  for (const [typed, one] of Object.entries(value)) {
    if (typed.startsWith("_") || typed === "$schema") continue;
    const key = entries ? known.find((name) => bareKey(name) === bareKey(typed)) : typed;
    const name = [...at, key ?? typed].join(".");
    const earlier = result.get(key ?? "");
    if (key === undefined) tell.warn(`${name} is not a setting, and is ignored. ${hintFor(typed, known)}`);
    // A pasted `mcpServers` block may stand beside `mcp_servers`.
    else if (name === "mcp_servers" && isObject(earlier) && isObject(one))
      result.set(key, normalised({ ...earlier, ...one }, undefined, [key], tell));
    else if (result.has(key)) tell.refuse(`${name} is set twice, in two spellings`);
    // An empty value is how people leave a setting unset.
    else if (!entries || (one !== null && one !== "")) {
      result.set(key, normalised(one, entries?.[key] ?? each, [...at, key], tell));
    }
  }
  return Object.fromEntries(result);
}

/** The message does not repeat a value that may be an API key. */
function describeIssue(issue: v.BaseIssue<unknown>): string {
  const path = v.getDotPath(issue) ?? "";
  if (issue.type === "regex") return `${path} is not understood: ${issue.received.slice(0, 60)}`;
  const wanted = issue.type === "integer" ? "a whole number" : issue.expected?.replace(/^Array$/, "a list, in [ ]");
  const kind = /^(string|number|boolean|Object)$/.test(wanted ?? "") ? `of type ${wanted?.toLowerCase()}` : wanted;
  return `${path} must be ${kind}${/key|token$/i.test(path) ? "" : `, not ${issue.received.slice(0, 60)}`}`;
}
