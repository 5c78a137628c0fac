import type { Canceller, Signal } from "../core/host.ts";

/** A minimal `AbortController`, to use as a `Host`'s `canceller` on an engine that has none. */
export function plainCanceller(): Canceller {
  const listeners = new Set<() => void>();
  const signal = {
    aborted: false,
    reason: undefined as unknown,
    addEventListener: (_type: "abort", listener: () => void) => listeners.add(listener),
    removeEventListener: (_type: "abort", listener: () => void) => listeners.delete(listener),
  };
  return {
    signal: signal as unknown as Signal,
    abort(reason = new Error("Aborted.")) {
      if (signal.aborted) return;
      Object.assign(signal, { aborted: true, reason });
      for (const listener of listeners) listener();
      listeners.clear();
    },
  };
}
