import { CjhError } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import { type Connection, hostOf, isLoopback } from "./connection.ts";

const MINUTE = 60_000;
const STATUS_INTERVAL_MS = 20_000;

/** Enforces two timeouts on a reply. Any byte resets the short one, and only the model's output resets the long one. */
export class Watchdog {
  readonly #host: Host;
  readonly #connection: Connection;
  readonly #onStatus: (text: string) => void;
  readonly #fail: (error: CjhError) => void;
  #lastByte: number | undefined;
  #lastProgress: number;
  #cancelTimer = (): void => {};

  constructor(host: Host, connection: Connection, onStatus: (text: string) => void, fail: (error: CjhError) => void) {
    this.#host = host;
    this.#connection = connection;
    this.#onStatus = onStatus;
    this.#fail = fail;
    this.#lastProgress = host.now();
    this.#check();
  }

  recordActivity(progressed: boolean): void {
    this.#lastByte = this.#host.now();
    if (progressed) this.#lastProgress = this.#lastByte;
  }

  stop(): void {
    this.#cancelTimer();
  }

  #check(): void {
    const { baseUrl, silenceMs, stallMs } = this.#connection;
    const local = isLoopback(baseUrl);
    const stall = stallMs ?? (local ? 60 : 20) * MINUTE;
    // A model may send nothing while it reads a long prompt or thinks. A local one can be much slower, so it gets
    // longer.
    const remoteSilence = (this.#lastByte === undefined ? 10 : 5) * MINUTE;
    const silence = silenceMs ?? (local ? stall : remoteSilence);
    const now = this.#host.now();
    const waited = now - this.#lastProgress;
    const left = Math.min(silence - (now - (this.#lastByte ?? this.#lastProgress)), stall - waited);
    const seconds = Math.round(waited / 1000);
    if (left <= 0) {
      this.#fail(new CjhError("timeout", `${hostOf(baseUrl)} has produced nothing for ${seconds} s.`));
      return;
    }
    if (waited >= STATUS_INTERVAL_MS) this.#onStatus(`Waiting for the model: nothing new for ${seconds} s`);
    this.#cancelTimer = this.#host.after(Math.min(Math.ceil(left), STATUS_INTERVAL_MS), () => this.#check());
  }
}
