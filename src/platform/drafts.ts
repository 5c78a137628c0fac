// To make a file appear whole or not at all, cjh writes a temp file beside it and then renames that.
import { readdirSync, rmSync } from "node:fs";
import { sep } from "node:path";
import { attempt } from "#cjh-core/toolkit";
import { birthOf } from "./processes.ts";

const DRAFT = /^\.cjh-(\d+)-(\d*)-\w*\.tmp$/;

let writer: string | undefined;

/** The name identifies this process, so that a temp file left by a killed process can be told from one in use. */
export function draftName(): string {
  writer ??= `${process.pid}-${birthOf(process.pid) ?? ""}`;
  return `.cjh-${writer}-${Math.random().toString(36).slice(2)}.tmp`;
}

/** Removes the temp files of processes that have ended. A file that cannot be removed is left for the next time. */
export function sweepDrafts(folder: string | Buffer): void {
  for (const name of attempt(() => readdirSync(folder)) ?? []) {
    const [, pid, birth] = DRAFT.exec(name) ?? [];
    if (pid && birthOf(Number(pid)) !== birth)
      attempt(() => rmSync(Buffer.concat([Buffer.from(folder), Buffer.from(sep + name)])));
  }
}
