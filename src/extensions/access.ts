import { existsSync } from "node:fs";
import type { Access, Json, JsonObject } from "#cjh-core";
import { attempt } from "#cjh-core/toolkit";
import { absolutePath, type Place } from "../workspace/paths.ts";

const MAX_PATH_CHARS = 4096;

/** cjh cannot see what foreign code touches: it may read all of the workspace or, unless it only reads, change anything. */
export function externalToolAccess(place: Place, args: JsonObject, isReadOnly: boolean, owner: string): Access {
  const reads = [...(place.root ? [place.root] : []), ...findPathArguments(args, place)];
  if (isReadOnly) return { reads };
  const unbounded = `${owner} runs outside the sandbox, and this tool may change things`;
  return { reads, exclusive: true, lasting: true, unbounded };
}

/** An argument that names a file is taken to be read, so that a secret asks as it would for `read_file`. */
function findPathArguments(value: Json | undefined, place: Place): string[] {
  if (value && typeof value === "object") return Object.values(value).flatMap((each) => findPathArguments(each, place));
  if (typeof value !== "string" || !value || value.length > MAX_PATH_CHARS) return [];
  const path = attempt(() => absolutePath(place, value.startsWith("file:") ? Bun.fileURLToPath(value) : value));
  return path && existsSync(path) ? [path] : [];
}
