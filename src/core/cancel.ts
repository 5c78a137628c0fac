import type { Host, Signal } from "./host.ts";

/** Calls `listener` when `signal` aborts, or now if it has. Returns a function that stops listening. */
export function onAbort(signal: Signal, listener: () => void): () => void {
  if (signal.aborted) listener();
  else signal.addEventListener("abort", listener);
  return () => signal.removeEventListener("abort", listener);
}

export function throwIfAborted(signal: Signal): void {
  if (signal.aborted) throw signal.reason;
}

/** Settles as `work` does, or rejects with the signal's reason `graceMs` after it aborts. */
export function unlessAborted<T>(host: Host, signal: Signal, work: Promise<T>, graceMs = 0): Promise<T> {
  return new Promise((resolve, reject) => {
    let cancelTimer: (() => void) | undefined;
    const stopListening = onAbort(signal, () => {
      cancelTimer = host.after(graceMs, () => reject(signal.reason));
    });
    work.then(resolve, reject).finally(() => {
      stopListening();
      cancelTimer?.();
    });
  });
}

export async function sleep(host: Host, signal: Signal, ms: number): Promise<void> {
  let cancelTimer: (() => void) | undefined;
  const elapsed = new Promise<void>((resolve) => {
    cancelTimer = host.after(ms, resolve);
  });
  await unlessAborted(host, signal, elapsed).finally(cancelTimer);
}
