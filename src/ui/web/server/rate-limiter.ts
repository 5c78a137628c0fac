export interface Rate {
  burst: number;
  perSecond: number;
}

/** A token bucket: it allows a burst, and refills at a steady rate. */
export class RateLimiter {
  readonly #rate: Rate;
  #left: number;
  #at = performance.now();

  constructor(rate: Rate) {
    this.#rate = rate;
    this.#left = rate.burst;
  }

  get isSpent(): boolean {
    const { burst, perSecond } = this.#rate;
    const now = performance.now();
    this.#left = Math.min(burst, this.#left + ((now - this.#at) / 1000) * perSecond);
    this.#at = now;
    return this.#left < 1;
  }

  /** Returns false if the bucket is empty. */
  take(): boolean {
    if (this.isSpent) return false;
    this.#left--;
    return true;
  }
}
