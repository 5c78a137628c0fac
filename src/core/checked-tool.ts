import { isObject, type Json, type JsonObject, parseJson } from "./json.ts";
import type { ToolSpec } from "./model.ts";
import type { Action, Tool } from "./tool.ts";

type PreparedCall = Omit<Action, "tool" | "args"> & Partial<Pick<Action, "args">>;

/** A tool from a foreign JSON Schema, which is left out of the list that each request carries. */
export function checkedTool(
  spec: ToolSpec,
  prepareCall: (args: JsonObject) => PreparedCall | Promise<PreparedCall>,
): Tool {
  return {
    ...spec,
    unlisted: true,
    async prepare(given) {
      const problems: string[] = [];
      const args = coerceAndCheck(given, spec.parameters, problems) as JsonObject;
      throwIfInvalid(problems, spec);
      return { args, ...(await prepareCall(args)), tool: spec.name };
    },
  };
}

export function throwIfInvalid(problems: string[], { name, parameters }: ToolSpec): void {
  if (problems.length > 0) throw new Error(`${problems.join("; ")}. ${name} takes ${JSON.stringify(parameters)}`);
}

function matchesType(value: Json | undefined, schema: Json | undefined): boolean {
  if (!isObject(schema)) return true;
  if (Array.isArray(schema.enum) && value === null) return schema.enum.includes(null) || schema.nullable === true;
  const own = value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
  const types = [schema.type, schema.nullable && "null"].flat();
  return !schema.type || types.includes(own) || (types.includes("integer") && Number.isInteger(value));
}

/**
 * Checks presence, types and choices at any depth. It first mends what models slip on: they quote numbers and lists,
 * leave numbers unquoted, and write null for what they leave out.
 */
export function coerceAndCheck(given: Json, schema: Json | undefined, problems: string[], path = ""): Json {
  if (!isObject(schema)) return given;
  const { type, enum: choices, items, properties, required } = schema;
  // A number of 16 digits may lose some on the way.
  const coerce = (): Json =>
    typeof given === "object" || /^-?\d{16}/.test(`${given}`)
      ? given
      : typeof given === "string"
        ? (parseJson(given) ?? given)
        : `${given}`;
  const value = !path || matchesType(given, schema) ? given : coerce();
  const childPath = (key: Json): string => (path ? `${path}.${key}` : `${key}`);
  if (path && !matchesType(value, schema)) problems.push(`${path} must be of type ${type}`);
  else if (
    Array.isArray(choices) &&
    value !== null &&
    !choices.some((each) => JSON.stringify(each) === JSON.stringify(value))
  )
    problems.push(`${path} must be one of ${choices.join(", ")}`);
  else if (Array.isArray(value)) return value.map((each, at) => coerceAndCheck(each, items, problems, childPath(at)));
  else if (isObject(value)) {
    const schemaOf = (key: string): Json | undefined => (isObject(properties) ? properties[key] : undefined);
    const kept = Object.entries(value).filter(([key, each]) => each !== null || matchesType(each, schemaOf(key)));
    for (const key of Array.isArray(required) ? required : [])
      if (!kept.some(([each]) => each === key)) problems.push(`${childPath(key)} is missing`);
    return Object.fromEntries(
      kept.map(([key, each = null]) => [key, coerceAndCheck(each, schemaOf(key), problems, childPath(key))]),
    );
  }
  return value;
}
