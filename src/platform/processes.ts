import { readFileSync } from "node:fs";

/** Windows cannot stop a program and hand its terminal back. */
export const CAN_SUSPEND = process.platform !== "win32";

/** Tells a process from a later one with the same id. Empty where the system does not say; undefined if it has ended. */
export function birthOf(pid: number): string | undefined {
  try {
    if (process.platform !== "linux") return process.kill(pid, 0) && "";
    const [state, ...fields] = readFileSync(`/proc/${pid}/stat`, "latin1").split(") ").at(-1)?.split(" ") ?? [];
    return state === "Z" ? undefined : fields[18];
  } catch {
    return undefined;
  }
}

export const hasEnded = (child: Bun.Subprocess): boolean => child.exitCode !== null || !!child.signalCode;
