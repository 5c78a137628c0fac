import type { LastRequestStats } from "../context.ts";
import type { Usage } from "../model.ts";
import { plural, shortCount } from "../text.ts";

/** A miss on a shorter prompt is not reported, because providers cache nothing under about half of this size. */
const MIN_REPORTED_TOKENS = 2048;
const MIN_CACHE_LIFETIME_MS = 5 * 60_000;

/**
 * Explains why a request sent at `now` missed the cache. Returns undefined for a hit, or if compaction caused the miss.
 */
export function explainCacheMiss(
  last: LastRequestStats | undefined,
  { cached }: Usage,
  now: number,
): string | undefined {
  // If the provider reported no caching for the last request, there was no cache to miss.
  if (!last || !(last.usage.cached || last.usage.written) || last.rewrite === "history") return undefined;
  const { prompt } = last.usage;
  if (prompt < MIN_REPORTED_TOKENS || cached >= prompt / 2) return undefined;
  const idle = now - last.at;
  const cause = {
    model: "the model changed",
    setup: "the system prompt or the tool list changed",
    none:
      idle > MIN_CACHE_LIFETIME_MS
        ? `it expired after ${plural(Math.round(idle / 60_000), "idle minute")}`
        : "the request only extended the last one, so the provider dropped its cache or used another server or key",
  }[last.rewrite ?? "none"];
  return `Cache miss of ${shortCount(prompt - cached)} tokens: ${cause}.`;
}
