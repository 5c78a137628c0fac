import { join } from "node:path";
import { CjhError } from "../../core/errors.ts";
import { oneLine } from "../../core/text.ts";

export const FORMAT_VERSION = 1;

/** The first line of a log. */
export interface Header {
  type: "session";
  version: number;
  id: string;
  cwd: string;
  /** The session that this one was forked from. */
  parent?: string;
  title: string;
}

export const sessionsFolder = (configFolder: string): string => join(configFolder, "sessions");

export function logPath(configFolder: string, id: string): string {
  if (!/^\w[\w.-]{0,127}$/.test(id)) throw unknownSession(id);
  return join(sessionsFolder(configFolder), `${id}.jsonl`);
}

export function unknownSession(id: string): CjhError {
  return new CjhError("usage", `There is no session ${oneLine(id, 80)}. cjh --list shows those there are.`);
}

/** Sorts by time, and is short enough to type. */
export function newSessionId(): string {
  const random = Buffer.from(crypto.getRandomValues(new Uint8Array(3))).toString("hex");
  return Math.floor(Date.now() / 1000).toString(36) + random;
}

export function titleOf(firstMessage: string): string {
  return oneLine(firstMessage.trimStart().split("\n", 1)[0] ?? "", 80);
}
