// Servers differ in the fields that they accept. This file reads a rejection and picks a change to the request.

import type { Message } from "../core/model.ts";
import { stripProviderMetadata } from "../core/strip.ts";
import type { Connection } from "./connection.ts";
import type { ProviderError } from "./failures.ts";
import { BUDGET_LIMIT_FIELD, configuredOutputLimit } from "./output-limit.ts";
import { isReasoningOff } from "./protocols/protocol.ts";

/** Fields that cjh adds to a request on its own, and can do without. */
const OPTIONAL_FIELDS = [
  "stream_options",
  "prompt_cache_key",
  "cache_control",
  "tool_stream",
  "adaptive",
  "summary",
  "include",
  "reasoning",
  "thinking",
];
/** Fields that the user sets, but that some models do not accept. The user is told when one is left out. */
const SAMPLING_FIELDS = ["temperature", "top_p"];
const ABOUT_METADATA =
  /signature|thinking.{0,20}block|bound to a different|encrypted|reasoning[_ ](content|details|item)|\brs_|['.]reasoning[':]|extra_content/i;

/** A change to a rejected request that may make it succeed. */
export interface RequestFallback {
  connection?: Connection;
  /** If true, the provider's metadata, such as signed reasoning, is removed from earlier replies. */
  stripsMetadata?: boolean;
  notice?: string;
}

/** Returns the part of a request's body before its lists, so that a search cannot match the text of a message. */
const scalarFieldsOf = (requestBody: string): string =>
  requestBody.slice(0, requestBody.search(/,"(system|tools|messages|input)":\[/));

/** Returns the next fallback to try, if any. Every fallback must change the request, or the retries would never end. */
export function findRequestFallback(
  { code, bodies: { responseBody, requestBody }, window }: ProviderError,
  connection: Connection,
  messages: readonly Message[],
): RequestFallback | undefined {
  const hasMetadata = messages.some((message) => stripProviderMetadata(message) !== message);
  if (
    hasMetadata &&
    code === "server" &&
    /thought.signature|thinking.{0,20}block|encrypted.content/i.test(responseBody)
  )
    return { stripsMetadata: true };
  const limit = Number(/"max_(?:completion_|output_)?tokens":(\d+)/.exec(scalarFieldsOf(requestBody))?.[1]);
  // The output limit counts against the context window, so lowering it may be enough to end an overflow.
  const share = Math.floor(window ? window / 4 : Math.max(1024, limit / 4));
  if (code === "overflow" && limit > share && /max_\w*tokens|in the (completion|output)/.test(responseBody))
    return { connection: { ...connection, maxTokens: share } };
  if (code !== "bad_request") return undefined;

  const { preset, refused = [], maxTokens } = connection;
  const withDialect = (more: object): RequestFallback => ({
    connection: { ...connection, preset: { ...preset, chat: { ...preset.chat, ...more } } },
  });
  if (
    responseBody.includes("max_completion_tokens") &&
    /"max_(completion_)?tokens"/.test(requestBody) &&
    !refused.includes("limit name")
  ) {
    const { connection: renamed = connection } = withDialect({
      completionTokens: !requestBody.includes('"max_completion_tokens"'),
    });
    return { connection: { ...renamed, refused: [...refused, "limit name"] } };
  }
  if (
    /reasoning_content.*(passed back|missing)|missing.*reasoning_content/i.test(responseBody) &&
    preset.chat?.noReasoning !== " "
  ) {
    return withDialect({ noReasoning: preset.chat?.noReasoning === undefined ? "" : " " });
  }
  const allowed = Number(/max_tokens.*?(?:> |\[1, ?|or equal to |at most )(\d{4,})/.exec(responseBody)?.[1]);
  if (allowed && maxTokens === undefined && requestBody.includes('"max_tokens"'))
    return { connection: { ...connection, maxTokens: allowed } };
  if (
    limit &&
    !configuredOutputLimit(connection) &&
    /max_\w*tokens/.test(responseBody) &&
    !refused.includes(BUDGET_LIMIT_FIELD)
  )
    return { connection: { ...connection, refused: [...refused, BUDGET_LIMIT_FIELD] } };
  if (hasMetadata && ABOUT_METADATA.test(responseBody)) return { stripsMetadata: true };

  const wantsReasoning = !!connection.reasoningEffort && !isReasoningOff(connection.reasoningEffort);
  const mayOmit = (name: string): boolean =>
    !refused.includes(name) && !(wantsReasoning && (name === "reasoning" || name === "thinking"));
  const named = [...OPTIONAL_FIELDS, ...SAMPLING_FIELDS].find(
    (name) =>
      mayOmit(name) &&
      new RegExp(`\\b${name}\\b`).test(responseBody) &&
      (name === "cache_control" ? requestBody : scalarFieldsOf(requestBody)).includes(`"${name}"`),
  );
  const notice =
    named && SAMPLING_FIELDS.includes(named)
      ? `${connection.model} refused the ${named} that is set, so it is left out.`
      : undefined;
  return named ? { connection: { ...connection, refused: [...refused, named] }, notice } : undefined;
}
