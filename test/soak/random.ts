/** Seeded chance, by hashing the seed with a counter. */
export class SeededRandom {
  readonly #seed: string;
  #draws = 0;

  constructor(seed: string) {
    this.#seed = seed;
  }

  /** A whole number from 0 up to, but without, `limit`. */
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
