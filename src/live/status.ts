import { readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Task } from "../core/events.ts";
import type { Agent } from "../harness/agent.ts";

export function tasksOf({ session }: Agent): Task[] {
  return (session.context.state.get("tasks") ?? []) as Task[];
}

/** The branch, or the start of a detached commit's id. It is read from files, since a repository can make git run code. */
export function branchOf({ place: { root } }: Agent): string | undefined {
  const small = (path: string): string => {
    const stats = statSync(path);
    return stats.isFile() && stats.size < 4096 ? readFileSync(path, "utf8").trim() : "";
  };
  if (!root) return undefined;
  try {
    const linked = /^gitdir: (.*)/.exec(small(join(root, ".git")))?.[1];
    const head = small(resolve(root, linked ?? ".git", "HEAD"));
    return /^ref: refs\/heads\/([^.].*)/.exec(head)?.[1] ?? /^[0-9a-f]{7}/.exec(head)?.[0];
  } catch {
    return undefined;
  }
}
