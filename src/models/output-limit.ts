import type { ModelRequest } from "../core/model.ts";
import type { Connection } from "./connection.ts";

/**
 * The default for Anthropic's protocol, which requires a limit. Other protocols are sent a larger one only if the user
 * sets it.
 */
export const DEFAULT_OUTPUT_LIMIT = 32_000;
/** The lowest limit that every protocol accepts. */
const MIN_OUTPUT_LIMIT = 16;
/** Listed in `Connection.refused` once the server has rejected a limit that cjh derived from the budget. */
export const BUDGET_LIMIT_FIELD = "unasked limit";

export function configuredOutputLimit({ maxTokens, protocol }: Connection): number | undefined {
  return maxTokens ?? protocol.outputLimit;
}

/**
 * Returns the maximum tokens of a reply: the connection's limit, reduced to what the window and the budget have left.
 */
export function outputLimit(
  connection: Connection,
  { fits = Infinity, affords = Infinity }: Pick<ModelRequest, "fits" | "affords">,
): number | undefined {
  const own = configuredOutputLimit(connection);
  if (own !== undefined) return Math.min(own, Math.max(MIN_OUTPUT_LIMIT, Math.min(fits, affords)));
  // With no limit in the request, the server stays within its window by itself. Only a tight budget needs one.
  const isNeeded = affords < Math.min(fits, DEFAULT_OUTPUT_LIMIT) && !connection.refused?.includes(BUDGET_LIMIT_FIELD);
  return isNeeded ? Math.max(MIN_OUTPUT_LIMIT, affords) : undefined;
}
