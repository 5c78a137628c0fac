import { memoryOf, openFilesOf } from "./processes.ts";
import type { Counts } from "./random.ts";

const MAX_GROWTH = { MiB: 24, "open files": 16 };
/** In a shorter run the prompt and the compiled code are still growing, so memory is reported but not checked. */
const WARM_ROUNDS = 2000;

export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? 0;

export type Sample = Record<keyof typeof MAX_GROWTH, number>;

export const sampleOf = (pid: number): Sample => ({ MiB: memoryOf(pid), "open files": openFilesOf(pid) });

/** Compares the second fifth of the samples with the last fifth. The first fifth is warm-up. */
export function compareMemory(counts: Counts, rounds: number, when: string, samples: Sample[]): void {
  const fifth = Math.ceil(samples.length / 5);
  for (const unit of ["MiB", "open files"] as const) {
    const values = samples.map((sample) => Math.round(sample[unit]));
    const [early = 0, late = 0] = [values.slice(fifth, 2 * fifth), values.slice(-fifth)].map(median);
    counts.set(`${unit} ${when}, early`, early).set(`${unit} ${when}, late`, late);
    if (rounds >= WARM_ROUNDS && early > 0 && late > early + MAX_GROWTH[unit])
      throw new Error(`Its ${unit} ${when} grew from ${early} to ${late}.`);
  }
}
