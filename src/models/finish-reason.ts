import { CjhError } from "../core/errors.ts";

/** How providers say, in an error or a finish reason, that the prompt exceeds the context window. */
export const TOO_LONG =
  /context.(length|window|size)|(prompt|input) (is )?too long|range of input length|maximum (prompt|number of tokens)|model token limit|request_too_large|exceed context limit|`max_new_tokens` must be <=|`inputs` must have less|"code": ?"?1261\b|no user query/i;

/** Returns the error that a finish reason stands for, if any. */
export function errorForFinishReason(reason: string): CjhError | undefined {
  if (TOO_LONG.test(reason))
    return new CjhError("overflow", "The conversation is longer than the model's context window.");
  if (/^(content_filter|sensitive|refusal|safety|recitation|prohibited)/i.test(reason)) {
    return new CjhError(
      "refused",
      `The provider stopped the reply (${reason}). Reword the request, or use another model.`,
    );
  }
  if (/error|insufficient_system_resource|abort|timeout|malformed/i.test(reason)) {
    return new CjhError("server", `The provider aborted the reply (${reason}).`);
  }
  return undefined;
}
