import { CjhError } from "../core/errors.ts";
import { isObject, parseJson } from "../core/json.ts";
import { type Entry, TURN_VERSION } from "../core/log.ts";

/** The log that stored turns make up. Throws unless every one is whole and in its place. */
export function parseStoredTurns(turns: string | readonly (string | object)[]): Entry[] {
  let lastId = 0;
  return (typeof turns === "string" ? turns.split("\n") : [turns].flat()).flatMap((stored, at) => {
    // Trimming takes a byte-order mark too.
    const turn = typeof stored === "string" ? stored.trim() && parseJson(stored.trim()) : stored;
    if (turn === "") return [];
    const refuse = (problem: string): never => {
      throw new CjhError("storage", `Stored turn ${at + 1} ${problem}. Nothing was restored.`);
    };
    const { version, entries } = isObject(turn) ? turn : { version: 0, entries: 0 };
    if (Number(version) > TURN_VERSION) refuse("is from a newer cjh-core: upgrade");
    if (!Array.isArray(entries) || !entries.every(hasRequiredFields))
      return refuse("is damaged: mend it or leave it out");
    for (const { id } of entries as unknown as Entry[]) lastId = id > lastId ? id : refuse("is out of order");
    return entries as unknown as Entry[];
  });
}

function hasRequiredFields(entry: unknown): boolean {
  if (!isObject(entry) || typeof entry.parent !== "number") return false;
  const requiredField = { setup: "notes", assistant: "calls", user: "text", result: "callId" }[entry.type as string];
  return !requiredField || requiredField in entry;
}
