import { coerceAndCheck, throwIfInvalid } from "../core/checked-tool.ts";
import { attempt } from "../core/errors.ts";
import type { JsonObject } from "../core/json.ts";
import type { Tool, ToolContext } from "../core/tool.ts";
import { assertUsage } from "./options.ts";
import type { ArgumentsOf, JsonSchema, StandardSchema } from "./schema.ts";

/** What `tool` takes. */
export interface ToolDefinition<Schema> {
  /** Up to 64 letters, digits, `_` and `-`. */
  name: string;
  /** What the model is told it is for. */
  description?: string;
  /**
   * Of the arguments, which are one object. A Standard Schema checks them itself. Of a JSON Schema, `type`, `required`
   * and `enum` are checked, at any depth but not through `$ref` or `anyOf`. The model is told what was wrong, and may try again.
   */
  schema?: Schema;
  /** The JSON Schema to send, for a Standard Schema that cannot give its own, as Valibot's cannot until `toStandardJsonSchema`. */
  parameters?: JsonSchema;
  /** It changes nothing, so it runs beside others and may start while the reply streams. Others run one at a time. */
  readOnly?: boolean;
  /** The model gets a string as it is, any other value as JSON, and what this throws as a failed result. */
  run(args: ArgumentsOf<Schema>, context: ToolContext): unknown;
}

/**
 * Makes a tool. The type of its arguments is inferred from the schema.
 *
 * @example tool({ name: "add", schema: z.object({ a: z.number(), b: z.number() }), run: ({ a, b }) => a + b })
 */
export function tool<const Schema extends StandardSchema | JsonSchema = JsonSchema>(
  definition: ToolDefinition<Schema>,
): Tool {
  const { name, description = "", schema, readOnly } = definition;
  assertUsage(
    /^[\w-]{1,64}$/.test(name ?? "") && definition.run,
    "A tool needs run, and a name of up to 64 of A-Z, a-z, 0-9, _ and -.",
  );
  const standard = (schema as Partial<StandardSchema> | undefined)?.["~standard"];
  const sent =
    definition.parameters ??
    (standard ? attempt(() => standard.jsonSchema?.input({ target: "draft-07" })) : (schema ?? {}));
  // Zod's bare shapes, which other libraries take, would pass for a JSON Schema.
  assertUsage(
    sent && !Object.values(sent).some((each) => (each as StandardSchema | null)?.["~standard"]),
    `The schema of ${name} gives no JSON Schema. Use one of an object, or add parameters.`,
  );
  const spec = {
    name,
    description,
    parameters: { type: "object", properties: {}, ...sent, $schema: undefined } as JsonObject,
  };
  return {
    ...spec,
    async prepare(given) {
      const problems: string[] = [];
      const args = coerceAndCheck(given, spec.parameters, standard ? [] : problems) as JsonObject;
      const validation = (await standard?.validate(args)) ?? { value: args };
      for (const { path = [], message } of validation.issues ?? [])
        problems.push(
          `${path.map((step) => String(typeof step === "object" ? step.key : step)).join(".")}: ${message}`,
        );
      throwIfInvalid(problems, spec);
      return {
        tool: name,
        args,
        access: { exclusive: !readOnly },
        async run(context) {
          const value = await definition.run((validation as { value: ArgumentsOf<Schema> }).value, context);
          return { content: typeof value === "string" ? value : (JSON.stringify(value) ?? "") };
        },
      };
    },
  };
}
