import { readFileSync } from "node:fs";
import { closest, distance } from "fastest-levenshtein";
import { type ParseError, parse, printParseErrorCode, visit } from "jsonc-parser";
import * as v from "valibot";
import { CjhError } from "#cjh-core";
import { countLines, isObject, messageOf } from "#cjh-core/toolkit";

const MAX_BYTES = 1024 * 1024;
const MAX_DEPTH = 32;
const MAX_LISTED = 12;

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
export function parseTyped<T>(path: string, text: string, schema: v.GenericSchema<unknown, T>, warn: Warn): T {
  const refuse = (problem: string): never => {
    throw new CjhError("usage", `${path}: ${problem}. Mend the file and run again.`);
  };
  const errors: ParseError[] = [];
  const twice: string[] = [];
  let value: unknown;
  try {
    value =
      parse(
        withBlocksApart(text, (name) => twice.push(name)),
        errors,
        { allowTrailingComma: true, allowEmptyContent: true },
      ) ?? {};
  } catch {
    refuse(`it is nested more than ${MAX_DEPTH} deep`);
  }
  const [error] = errors;
  if (error) refuse(`line ${countLines(`${text.slice(0, error.offset)}.`)}: ${describeSyntax(error, text)}`);
  if (twice[0]) refuse(`${twice[0]} is set twice`);
  if (!isObject(value)) refuse("it must hold one object, in { }");

  const parsed = v.safeParse(schema, normalised(value, schema, [], { warn: (m) => warn(`${path}: ${m}`), refuse }));
  return parsed.success ? parsed.output : refuse(parsed.issues.map(describeIssue).join("; "));
}

export type Warn = (message: string) => void;

/** `compactKeep`, `Compact-Keep` and `compact_keep` are one key. */
export function bareKey(key: string): string {
  return key.toLowerCase().replace(/[\s_-]/g, "");
}

/** A parser keeps only the last of a repeated key, so each `mcpServers` block after the first gets spaces after its name. */
export function withBlocksApart(text: string, onTwice: (name: string) => void = () => {}): string {
  const open: Set<string>[] = [];
  const ends: number[] = [];
  visit(text, {
    onObjectBegin: () => void open.push(new Set()),
    onObjectEnd: () => void open.pop(),
    onObjectProperty(key, offset, length, _line, _column, path) {
      const keys = open.at(-1);
      if (!keys?.has(key)) keys?.add(key);
      else if (open.length === 1 && bareKey(key) === "mcpservers") ends.push(offset + length - 1);
      else if (!/^(_|\/\/|#)/.test(key)) onTwice([...path(), key].join("."));
    },
  });
  return ends.reduceRight((all, end, at) => all.slice(0, end) + " ".repeat(at + 1) + all.slice(end), text);
}

function hintFor(typed: string, known: string[]): string {
  const nearest = known.find((name) => bareKey(name).startsWith(bareKey(typed))) ?? closest(typed, known);
  const isFar = !nearest.startsWith(typed) && distance(typed, nearest) > typed.length / 2;
  return isFar && known.length <= MAX_LISTED ? `There are: ${known.join(", ")}.` : `The nearest is ${nearest}.`;
}

function normalised(
  value: unknown,
  shape: Shape | undefined,
  at: string[],
  tell: Record<"warn" | "refuse", Warn>,
): unknown {
  if (at.length > MAX_DEPTH) tell.refuse(`it is nested more than ${MAX_DEPTH} deep`);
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

function describeSyntax({ error, offset }: ParseError, text: string): string {
  const odd = /^[“”‘’'，：｛｝]/.exec(text.slice(offset, offset + 1))?.[0];
  if (odd) return `${odd} is not JSON, which has only the ASCII marks " , : { }`;
  const words = printParseErrorCode(error).replace(/\B[A-Z]/g, " $&");
  return words.toLowerCase() + (/Escape|Unicode/.test(words) ? " (write a backslash as \\\\)" : "");
}

/** What was typed is not repeated where it may be a key. */
function describeIssue(issue: v.BaseIssue<unknown>): string {
  const path = v.getDotPath(issue) ?? "";
  if (issue.type === "regex") return `${path} is not understood: ${issue.received.slice(0, 60)}`;
  const wanted = issue.type === "integer" ? "a whole number" : issue.expected?.replace(/^Array$/, "a list, in [ ]");
  const kind = /^(string|number|boolean|Object)$/.test(wanted ?? "") ? `of type ${wanted?.toLowerCase()}` : wanted;
  return `${path} must be ${kind}${/key|token$/i.test(path) ? "" : `, not ${issue.received.slice(0, 60)}`}`;
}
