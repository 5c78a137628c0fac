import { CjhError } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import { type Connection, hostOf, isLoopback } from "./connection.ts";

const MINUTE = 60_000;
const TELL_EVERY_MS = 20_000;

/** Two clocks on one reply: a short one that any byte resets, and a long one that only the model's output does. */
export class Watchdog {
  readonly #host: Host;
  readonly #connection: Connection;
  readonly #tell: (text: string) => void;
  readonly #fail: (error: CjhError) => void;
  #lastByte: number | undefined;
  #lastProgress: number;
  #callOff = (): void => {};

  constructor(host: Host, connection: Connection, tell: (text: string) => void, fail: (error: CjhError) => void) {
    this.#host = host;
    this.#connection = connection;
    this.#tell = tell;
    this.#fail = fail;
    this.#lastProgress = host.now();
    this.#check();
  }

  heard(progressed: boolean): void {
    this.#lastByte = this.#host.now();
    if (progressed) this.#lastProgress = this.#lastByte;
  }

  stop(): void {
    this.#callOff();
  }

  #check(): void {
    const { baseUrl, silenceMs, stallMs } = this.#connection;
    const local = isLoopback(baseUrl);
    const stall = stallMs ?? (local ? 60 : 20) * MINUTE;
    // A model may read a long prompt, or think, without a byte; a local one for as long as it needs.
    const silence = silenceMs ?? (local ? stall : (this.#lastByte === undefined ? 10 : 5) * MINUTE);
    const now = this.#host.now();
    const waited = now - this.#lastProgress;
    const left = Math.min(silence - (now - (this.#lastByte ?? this.#lastProgress)), stall - waited);
    const seconds = Math.round(waited / 1000);
    if (left <= 0) {
      this.#fail(new CjhError("timeout", `${hostOf(baseUrl)} has produced nothing for ${seconds} s.`));
      return;
    }
    if (waited >= TELL_EVERY_MS) this.#tell(`Waiting for the model: nothing new for ${seconds} s`);
    this.#callOff = this.#host.after(Math.min(Math.ceil(left), TELL_EVERY_MS), () => this.#check());
  }
}
