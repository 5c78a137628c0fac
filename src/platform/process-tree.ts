import type { Subprocess } from "bun";
import { attempt } from "#cjh-core/toolkit";
import { holdTree } from "./windows/job-object.ts";

/**
 * Options for a child that neither the terminal nor its Ctrl+C reaches. Detached on Windows, it would have no console,
 * and each program that it started would open a window.
 */
export const APART = process.platform === "win32" ? { windowsHide: true } : { detached: true };

/** A child and all that it has started. */
export interface Tree {
  /** On Windows either signal ends them at once. */
  end(signal: "SIGTERM" | "SIGKILL"): void;
  isEmpty(): boolean;
}

/** For a child that has just been started `APART`. */
export function treeOf(child: Subprocess): Tree {
  if (process.platform === "win32") return holdTree(child);
  const reaches = (signal: string | number): boolean => attempt(() => process.kill(-child.pid, signal)) ?? false;
  return { end: (signal) => reaches(signal) || child.kill(signal), isEmpty: () => !reaches(0) };
}
