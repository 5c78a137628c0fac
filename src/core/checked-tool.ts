import { isObject, type Json, type JsonObject, parseJson } from "./json.ts";
import type { ToolSpec } from "./model.ts";
import type { Action, Tool } from "./tool.ts";

type PreparedCall = Omit<Action, "tool" | "args"> & Partial<Pick<Action, "args">>;

/** Makes a tool from a third party's JSON Schema. The tool is left out of each request's tool list. */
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
 * Checks required properties, types and enums at any depth, and adds what is wrong to `problems`. It first corrects the
 * usual mistakes of models: quoted numbers and lists, a number for a string, and null for an omitted value.
 */
export function coerceAndCheck(given: Json, schema: Json | undefined, problems: string[], path = ""): Json {
  if (!isObject(schema)) return given;
  const { type, enum: choices, items, properties, required } = schema;
  const value = !path || matchesType(given, schema) ? given : coerce(given);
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

/** Parses a string as JSON, and turns a number or a boolean into a string. */
function coerce(value: Json): Json {
  // A number of 16 or more digits is not converted, because it could lose precision.
  if (typeof value === "object" || /^-?\d{16}/.test(`${value}`)) return value;
  return typeof value === "string" ? (parseJson(value) ?? value) : `${value}`;
}
