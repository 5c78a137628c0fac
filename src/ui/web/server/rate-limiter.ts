export interface Rate {
  burst: number;
  perSecond: number;
}

/** How many more times something may happen now. It refills steadily. */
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

  /** Says whether there was one to take. */
  take(): boolean {
    if (this.isSpent) return false;
    this.#left--;
    return true;
  }
}
