import type { Config } from "../../config/load.ts";

const DEFAULT_SECONDS = 30;

/** What one call of a web tool works with. */
export interface Errand {
  config: Config;
  signal: AbortSignal;
  /** Throws unless the guard lets this call go to the host of `url`. */
  reach(url: URL): Promise<void>;
  /** By service. It outlives the call, so that a spent key is not tried first each time. */
  lastGoodKeys: Map<string, string>;
}

export class OutOfTime extends Error {}

/** Runs each piece of work in what is left of one allowance of time. A wait for the user between them is not counted. */
export type Clock = <T>(work: (signal: AbortSignal) => Promise<T>) => Promise<T>;

export function startClock({ config, signal }: Errand): Clock {
  const seconds = config.settings.web_fetch?.timeout_seconds ?? DEFAULT_SECONDS;
  let leftMs = Math.min(seconds * 1000, 2 ** 31 - 1);
  return async (work) => {
    const began = performance.now();
    const timeout = new AbortController();
    const late = new OutOfTime(`timed out after ${seconds} s (web_fetch.timeout_seconds)`);
    const timer = setTimeout(() => timeout.abort(late), Math.max(0, leftMs));
    const either = AbortSignal.any([signal, timeout.signal]);
    try {
      either.throwIfAborted();
      // A name lookup takes no signal, so it has to be left behind.
      const aborted = new Promise<never>((_, reject) => either.addEventListener("abort", () => reject(either.reason)));
      return await Promise.race([aborted, work(either)]);
    } finally {
      clearTimeout(timer);
      leftMs -= performance.now() - began;
    }
  };
}
