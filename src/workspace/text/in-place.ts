// A kill can stop a write half way, so one that is made in place is left to a process that outlives cjh.
import * as fs from "node:fs";
import { parse, resolve } from "node:path";
import { attempt, messageOf } from "#cjh-core/toolkit";
import { ITSELF } from "../../platform/itself.ts";
import { codeOf, withFile, writeAt } from "./disk.ts";

interface Order {
  kind: keyof typeof WRITES;
  path: string;
  length: number;
}

/** A program that has the file open, as with a log, goes on writing to it. */
export const append = (path: string, bytes: Uint8Array): void => delegate("append", path, bytes);

export const overwrite = (path: string, bytes: Uint8Array): void => delegate("overwrite", path, bytes);

/** The other process. It writes nothing unless all of the bytes have reached it. */
export function carryOut(json: string): number {
  const { kind, path, length } = JSON.parse(json) as Order;
  const bytes = fs.readFileSync(0);
  try {
    if (bytes.length !== length) throw new Error("The text did not reach the process that writes it.");
    WRITES[kind](path, bytes);
    return 0;
  } catch (error) {
    fs.writeSync(1, JSON.stringify({ code: codeOf(error), message: messageOf(error) }));
    return 1;
  }
}

function delegate(kind: Order["kind"], path: string, bytes: Uint8Array): void {
  const order: Order = { kind, path: resolve(path), length: bytes.length };
  const ended = attempt(() =>
    Bun.spawnSync(ITSELF, {
      cwd: parse(process.execPath).root,
      env: { CJH_WRITE: JSON.stringify(order) },
      stdin: bytes,
      detached: true,
      windowsHide: true,
    }),
  );
  // No process can be started, as when an upgrade has removed this executable.
  if (!ended) WRITES[kind](path, bytes);
  else if (!ended.success) {
    const lost = { message: `The process that writes it ended early (${ended.signalCode ?? ended.exitCode}).` };
    throw Object.assign(new Error(), attempt(() => JSON.parse(`${ended.stdout}`) as object) ?? lost);
  }
}

/** Each leaves the file as it was if it fails. */
const WRITES = {
  append(path: string, bytes: Uint8Array): void {
    withFile(path, fs.constants.O_WRONLY | fs.constants.O_APPEND, 0, (file) => {
      const { size } = fs.fstatSync(file);
      undoing(
        () => fs.writeFileSync(file, bytes),
        () => fs.ftruncateSync(file, size),
      );
    });
  },
  overwrite(path: string, after: Uint8Array): void {
    withFile(path, "r+", 0, (file) => {
      const before = fs.readFileSync(file);
      undoing(
        () => {
          // The growth goes first, so that a full disk is met before any old byte is lost.
          writeAt(file, after.subarray(before.length), before.length);
          writeAt(file, after.subarray(0, before.length), 0);
          fs.ftruncateSync(file, after.length);
        },
        () => {
          fs.ftruncateSync(file, before.length);
          writeAt(file, before, 0);
        },
      );
    });
  },
};

function undoing(action: () => void, undo: () => void): void {
  try {
    action();
  } catch (error) {
    undo();
    throw error;
  }
}
