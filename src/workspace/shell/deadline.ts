import { onAbort } from "#cjh-core/toolkit";
import type { Ending, Run } from "./contract.ts";

/** Waits for a command's exit code. If the command times out or is cancelled first, calls `kill` once. */
export async function untilDeadline(
  { timeoutMs, signal }: Pick<Run, "timeoutMs" | "signal">,
  exited: Promise<number>,
  kill: () => unknown,
): Promise<Pick<Ending, "code" | "stopped">> {
  let stopped: Ending["stopped"];
  let killing: unknown;
  const stop = (why: Ending["stopped"]): void => {
    if (!stopped) killing = kill();
    stopped ??= why;
  };
  const timer = setTimeout(stop, timeoutMs, "timeout");
  const stopListening = onAbort(signal, () => stop("cancelled"));
  const code = await exited.finally(() => {
    clearTimeout(timer);
    stopListening();
  });
  await killing;
  return { code, stopped };
}
