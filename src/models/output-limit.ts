import type { ModelRequest } from "../core/model.ts";
import type { Connection } from "./connection.ts";

/** Anthropic's protocol needs a limit. No other is sent one unasked that is larger than this. */
export const DEFAULT_OUTPUT_LIMIT = 32_000;
/** The lowest that every protocol takes. */
const MIN_OUTPUT_LIMIT = 16;
/** What a limit that the server has turned down is known by. */
export const BUDGET_LIMIT_FIELD = "unasked limit";

export function configuredOutputLimit({ maxTokens, protocol }: Connection): number | undefined {
  return maxTokens ?? protocol.outputLimit;
}

/** The most tokens that a reply may take: the connection's limit, within what the window and the budget have left. */
export function outputLimit(
  connection: Connection,
  { fits = Infinity, affords = Infinity }: Pick<ModelRequest, "fits" | "affords">,
): number | undefined {
  const own = configuredOutputLimit(connection);
  if (own !== undefined) return Math.min(own, Math.max(MIN_OUTPUT_LIMIT, Math.min(fits, affords)));
  // With no limit, the server keeps to its window by itself.
  const isNeeded = affords < Math.min(fits, DEFAULT_OUTPUT_LIMIT) && !connection.refused?.includes(BUDGET_LIMIT_FIELD);
  return isNeeded ? Math.max(MIN_OUTPUT_LIMIT, affords) : undefined;
}
