import type { Call, Json, JsonObject, ToolSpec } from "#cjh-core";
import { parseJson } from "#cjh-core/toolkit";
import type { CallFormat } from "./call-format.ts";
import { listProperties } from "./grammar.ts";

const JSON_TOKEN = /"(?:[^"\\]+|\\.)*"|[\w.+-]+|./sy;

/** The calls in text that the grammar has shaped. One that was cut short has no arguments. */
export function parseCalls(text: string, format: CallFormat, tools: readonly ToolSpec[]): Call[] {
  const { open, first, next, last, bare, json, raw, between = "" } = format;
  let at = 0;
  const consume = (fixed: string): boolean => {
    const isThere = text.startsWith(fixed, at);
    if (isThere) at += fixed.length;
    return isThere;
  };
  const parseRawValue = (close: string): string | undefined => {
    const tag = close.trim();
    const end = text.indexOf(tag, at);
    if (end < 0) return undefined;
    const value = text.slice(at, end);
    at = end + tag.length;
    return (value + tag).endsWith(close) ? (value + tag).slice(0, -close.length) : value;
  };
  const parseJsonValue = (): Json | undefined => {
    const from = at;
    let depth = 0;
    do {
      JSON_TOKEN.lastIndex = at;
      const piece = JSON_TOKEN.exec(text)?.[0];
      if (!piece) return undefined;
      at += piece.length;
      depth += /^[[{]/.test(piece) ? 1 : /^[\]}]/.test(piece) ? -1 : 0;
    } while (depth > 0);
    const value = parseJson(text.slice(from, at));
    return consume(json.close) ? value : undefined;
  };
  const parseArguments = ({ parameters }: ToolSpec): JsonObject | undefined => {
    const args: JsonObject = {};
    const properties = listProperties(parameters).map(({ key, schema }) => ({
      key,
      delimiters: raw && schema.type === "string" ? raw : json,
    }));
    do {
      const property = properties.find(({ key, delimiters }) => consume(key + delimiters.assign));
      const value =
        property && (property.delimiters === json ? parseJsonValue() : parseRawValue(property.delimiters.close));
      if (!property || value === undefined) return undefined;
      args[property.key] = value;
      if (consume(last)) return args;
    } while (consume(next));
    return undefined;
  };

  const calls: Call[] = [];
  // The longest first, since a format may put nothing after a name.
  const candidates = tools.toSorted((one, other) => other.name.length - one.name.length);
  while (consume(calls.length > 0 ? between + open : open)) {
    const tool = candidates.find(({ name }) => text.startsWith(name, at));
    if (!tool) break;
    consume(tool.name);
    const args = consume(bare) ? {} : consume(first) ? parseArguments(tool) : undefined;
    calls.push({ id: "", name: tool.name, args: args ? JSON.stringify(args) : "" });
    if (!args) break;
  }
  return calls;
}
