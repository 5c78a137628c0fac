import { closeSync, existsSync, openSync, readSync } from "node:fs";
import * as v from "valibot";
import { CjhError, type Entry } from "#cjh-core";
import { isObject, parseJson, pathToHead } from "#cjh-core/toolkit";
import { FORMAT_VERSION, type Header, logPath, titleOf, unknownSession } from "./format.ts";
import { Thinner } from "./thinner.ts";

export interface Stored {
  header: Header;
  entries: Entry[];
  /** The numbers of lines that could not be read. */
  damaged: number[];
  /** It is a JSON file of chat messages, and has no log yet. */
  imported?: boolean;
}

const CHUNK_BYTES = 256 * 1024;
/** A server has other sessions to stream meanwhile. */
const LINES_BETWEEN_PAUSES = 500;

const text = v.string();
const texts = v.record(text, text);
const link = { id: v.number(), parent: v.number(), at: v.number() };
const ENTRY = v.variant("type", [
  v.object({
    ...link,
    type: v.literal("setup"),
    model: text,
    system: text,
    tools: v.array(v.object({ name: text })),
    notes: texts,
  }),
  v.object({ ...link, type: v.literal("user"), text }),
  v.object({
    ...link,
    type: v.literal("fold"),
    results: texts,
    calls: texts,
    users: texts,
    steps: v.optional(v.array(v.object({ from: v.number(), to: v.number(), text: v.string() }))),
  }),
  v.object({ ...link, type: v.literal("summary"), from: v.number(), text }),
  v.object({ ...link, type: v.literal("spent") }),
  v.object({ ...link, type: v.literal("shed") }),
  v.object({ ...link, type: v.literal("state"), state: v.record(text, v.unknown()) }),
  v.object({
    ...link,
    type: v.literal("assistant"),
    text,
    calls: v.array(v.object({ id: text, name: text, args: text })),
  }),
  v.object({ ...link, type: v.literal("result"), text, callId: text, name: text }),
]);
const HEADER = v.object({
  type: v.literal("session"),
  version: v.number(),
  cwd: text,
  parent: v.optional(text),
  role: v.optional(text),
  title: text,
});

export function headerIn(line: string, id: string): Header | undefined {
  const value = parseJson(line);
  if (isObject(value) && value.type === "session" && Number(value.version) > FORMAT_VERSION) {
    throw new CjhError(
      "usage",
      `Session ${id} was saved by a newer cjh (format ${value.version}). Upgrade cjh to open it.`,
    );
  }
  return v.is(HEADER, value) ? { ...value, id } : undefined;
}

/** Whatever can be read of a session. If `thin`, that is without the texts of work that was summarised long ago. */
export async function readSession(configFolder: string, id: string, thin = false): Promise<Stored> {
  const path = logPath(configFolder, id);
  if (!existsSync(path)) {
    if (!existsSync(path.slice(0, -1))) throw unknownSession(id);
    return (await import("./import.ts")).importChat(path.slice(0, -1), id);
  }
  const entries: (Entry & { cwd?: string })[] = [];
  const damaged: number[] = [];
  const thinner = thin ? new Thinner() : undefined;
  let header: Header | undefined;
  let number = 0;
  for (const line of linesOf(path)) {
    if (number % LINES_BETWEEN_PAUSES === 1 && number > 1) await new Promise(setImmediate);
    if (++number === 1) header = headerIn(line.replace(/^\uFEFF/, ""), id);
    if ((number === 1 && header) || !line.trim()) continue;
    const value = parseJson(line);
    if (v.is(ENTRY, value)) {
      entries.push(value as Entry);
      thinner?.follow(entries);
      if (thinner?.isMistaken) return readSession(configFolder, id);
    } else damaged.push(number);
  }
  const first = entries.find((entry) => entry.cwd);
  const title = first?.type === "user" ? titleOf(first.text) : "";
  header ??= { type: "session", version: FORMAT_VERSION, id, cwd: first?.cwd ?? "", title };
  return { header, entries, damaged };
}

/** The whole entries that lead to the last one before `end`. It does not pause, so none is logged meanwhile. */
export function readHistory(configFolder: string, id: string, end = Infinity): Entry[] {
  const path = logPath(configFolder, id);
  if (!existsSync(path)) return [];
  const isWanted = (value: unknown): value is Entry => v.is(ENTRY, value) && value.id < end;
  return pathToHead(
    linesOf(path)
      .map((line): unknown => parseJson(line))
      .filter(isWanted)
      .toArray(),
  );
}

/** Through one buffer, since a file's stream reads far ahead of its reader. */
function* linesOf(path: string): Generator<string> {
  const file = openSync(path, "r");
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  let begun: Buffer[] = [];
  try {
    for (let length = readSync(file, buffer); length > 0; length = readSync(file, buffer)) {
      const chunk = buffer.subarray(0, length);
      let start = 0;
      for (let end = chunk.indexOf(10); end >= 0; end = chunk.indexOf(10, start)) {
        yield begun.length > 0
          ? Buffer.concat([...begun, chunk.subarray(0, end)]).toString()
          : chunk.toString("utf8", start, end);
        begun = [];
        start = end + 1;
      }
      begun.push(Buffer.from(chunk.subarray(start)));
    }
    yield Buffer.concat(begun).toString();
  } finally {
    closeSync(file);
  }
}
