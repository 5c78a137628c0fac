import type { LastRequestStats } from "../context.ts";
import type { Usage } from "../model.ts";
import { plural, shortCount } from "../text.ts";

/** Providers cache nothing shorter than about half of this. */
const MIN_REPORTED_TOKENS = 2048;
const MIN_CACHE_LIFETIME_MS = 5 * 60_000;

/** Why a request sent at `now` was not served from the cache, unless it was, or cjh had chosen to lose it. */
export function explainCacheMiss(
  last: LastRequestStats | undefined,
  { cached }: Usage,
  now: number,
): string | undefined {
  // A provider that never reports its cache has not missed.
  if (!last || !(last.usage.cached || last.usage.written) || last.rewrite === "history") return undefined;
  const { prompt } = last.usage;
  if (prompt < MIN_REPORTED_TOKENS || cached >= prompt / 2) return undefined;
  const idle = now - last.at;
  const cause = {
    model: "the model changed",
    setup: "the system prompt or the tool list changed",
    none:
      idle > MIN_CACHE_LIFETIME_MS
        ? `it expired in ${plural(Math.round(idle / 60_000), "idle minute")}`
        : "the request only added to the last, so the provider dropped it, or used another server or key",
  }[last.rewrite ?? "none"];
  return `Cache miss of ${shortCount(prompt - cached)} tokens: ${cause}.`;
}
