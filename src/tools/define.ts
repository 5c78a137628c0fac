// `tools/` holds the built-in tools. Each is a thin definition: a name, a description, a schema, the access that a call
// needs, and a `run` function. Most of the work is done in `workspace/`, and `guard/` checks permissions. This file has
// `defineTool`, which they are built with.

import { toJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import type { Access, Diff, Json, JsonObject, Tool, ToolContext, ToolOutput } from "#cjh-core";
import { parseJson } from "#cjh-core/toolkit";

type Args<Entries extends v.ObjectEntries> = v.InferOutput<v.ObjectSchema<Entries, undefined>>;

interface ToolDefinition<Entries extends v.ObjectEntries> {
  name: string;
  description: string;
  unlisted?: boolean;
  input: Entries;
  /** Arguments that are left out of the schema to save tokens. A result mentions one when the model needs it. */
  undocumented?: readonly (keyof Entries)[];
  access(args: Args<Entries>): Access;
  run(args: Args<Entries>, context: ToolContext): Promise<ToolOutput>;
  preview?(args: Args<Entries>, context: ToolContext): Promise<Diff | undefined>;
}

interface Schema extends JsonObject {
  properties: Record<string, { type?: string }>;
}

/**
 * Builds the JSON Schema for the model. Bounds and defaults are omitted to save tokens; a validation error states the
 * bound.
 */
function schemaOf(entries: v.ObjectEntries): Schema {
  const text = JSON.stringify(toJsonSchema(v.object(entries), { errorMode: "ignore" }));
  return JSON.parse(text, (key, value) =>
    /^(\$schema|default|m(in|ax)(imum|Length|Items))$/.test(key) || (key === "required" && value.length === 0)
      ? undefined
      : value,
  );
}

/**
 * Repairs common mistakes of models: null for an omitted argument, quoted numbers, booleans or lists, and an extra
 * explanation.
 */
function normalizeArgs(args: JsonObject, { properties }: Schema): JsonObject {
  const unquote = (key: string, value: Json | undefined): Json | undefined =>
    typeof value === "string" && (properties[key]?.type ?? "string") !== "string" ? (parseJson(value) ?? value) : value;
  const isExplanation = (key: string): boolean =>
    !properties[key] && /^(description|explanation|justification|reason)$/.test(key);
  const given = Object.entries(args).filter(([key, value]) => value !== null && !isExplanation(key));
  return Object.fromEntries(given.map(([key, value]) => [key, unquote(key, value)]));
}

function describeIssue(issue: v.BaseIssue<unknown>): string {
  const path = v.getDotPath(issue);
  if (issue.expected === "never") return `${path} is not an argument`;
  return issue.input === undefined ? `${path} is missing` : `${path}: ${issue.message}`;
}

/** Derives a tool's JSON Schema, its validation and its error messages from one valibot schema. */
export function defineTool<Entries extends v.ObjectEntries>(definition: ToolDefinition<Entries>): Tool {
  const { name, description, unlisted, input, undocumented = [], preview } = definition;
  // Build the schema lazily, because the first request needs only those of the listed tools.
  let cached: Schema | undefined;
  const schema = (): Schema => {
    cached ??= schemaOf(input);
    return cached;
  };
  return {
    name,
    description,
    unlisted,
    get parameters() {
      const documented = Object.entries(schema().properties).filter(([key]) => !undocumented.includes(key));
      return { ...schema(), properties: Object.fromEntries(documented) };
    },
    prepare(given) {
      const args = normalizeArgs(given, schema());
      const parsed = v.safeParse(v.strictObject(input), args);
      if (!parsed.success) {
        const signature = Object.entries(input).map(([key, entry]) => (entry.type === "optional" ? `${key}?` : key));
        throw new Error(`${parsed.issues.map(describeIssue).join("; ")}. Call ${name}(${signature.join(", ")}).`);
      }
      return {
        tool: name,
        args,
        access: definition.access(parsed.output),
        run: (context) => definition.run(parsed.output, context),
        preview: preview && ((context) => preview(parsed.output, context)),
      };
    },
  };
}

export const withDescription = <S extends v.GenericSchema>(
  schema: S,
  text: string,
): v.SchemaWithPipe<readonly [S, v.DescriptionAction<v.InferOutput<S>, string>]> => v.pipe(schema, v.description(text));

export const nonNegativeInteger = v.pipe(v.number(), v.integer(), v.minValue(0));
