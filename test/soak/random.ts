/** Repeatable random numbers, made by hashing the seed with a counter. */
export class SeededRandom {
  readonly #seed: string;
  #draws = 0;

  constructor(seed: string) {
    this.#seed = seed;
  }

  /** Returns an integer that is at least 0 and less than `limit`. */
  below(limit: number): number {
    return Number(Bun.hash(`${this.#seed} ${this.#draws++}`) % BigInt(Math.max(1, Math.round(limit))));
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)] as T;
  }
}

export class Counts extends Map<string, number> {
  add(name: string, count = 1): void {
    this.set(name, this.of(name) + count);
  }

  of(name: string): number {
    return this.get(name) ?? 0;
  }
}
