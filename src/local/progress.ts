import type { Part } from "#cjh-core";

/** Lets a slow operation report its progress and be cancelled. */
export interface ProgressContext {
  signal: AbortSignal;
  onPart(part: Part): void;
}

/** The returned function takes the fraction done, and reports it under the label `text` when the percentage changes. */
export function createProgressReporter({ onPart }: ProgressContext, text: string): (fraction: number) => void {
  let lastPercent = -1;
  return (fraction) => {
    const percent = Math.floor(fraction * 100);
    if (percent !== lastPercent) onPart({ type: "status", text, progress: percent / 100 });
    lastPercent = percent;
  };
}

export function formatBytes(bytes: number): string {
  if (bytes < 1e6) return `${Math.ceil(bytes / 1e3)} kB`;
  return bytes < 1e9 ? `${Math.round(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}
