import * as v from "valibot";
import { isObject, parseJson } from "../core/json.ts";
import type { Tool } from "../core/tool.ts";
import { defineTool } from "./define.ts";

const MAX_FOUND = 5;

/** `find_tools` and `use_tool`, which reach every tool without its schema being paid for in each request. */
export function discoveryTools(all: () => readonly Tool[]): Tool[] {
  const others = (): string => namesOf(all().filter(({ unlisted }) => unlisted));
  const findTools = defineTool({
    name: "find_tools",
    description: "Get the schemas of more tools, by name or topic.",
    input: { query: v.string() },
    access: () => ({}),
    async run({ query }) {
      const schemas = search(all(), query).map(({ name, description, parameters }) => ({
        name,
        description,
        parameters,
      }));
      const content = schemas.map((schema) => JSON.stringify(schema)).join("\n");
      return { content: content || `No tool matches. There are: ${others()}.`, maxChars: Infinity };
    },
  });
  const useTool: Tool = {
    name: "use_tool",
    description: "Call one of those tools.",
    parameters: {
      type: "object",
      properties: { name: { type: "string" }, args: { type: "object" } },
      required: ["name"],
    },
    // The call becomes the named tool's own, so the scheduler and the guard see what that declares.
    prepare({ name, args: given, ...beside }) {
      const tool = all().find((candidate) => candidate.name === name && candidate !== useTool);
      if (!tool)
        throw new Error(`There is no tool ${name} to use. Call use_tool(name, args) with one of: ${others()}.`);
      const args = typeof given === "string" ? parseJson(given) : (given ?? beside);
      if (!isObject(args)) throw new Error("args must be an object.");
      return tool.prepare(args);
    },
  };
  return [findTools, useTool];
}

export function namesOf(tools: readonly Tool[]): string {
  return tools.map(({ name }) => name).join(", ");
}

/** Tools that the query names, or else those that share most words with it. */
function search(tools: readonly Tool[], query: string): Tool[] {
  const words: string[] = query.toLowerCase().match(/[\p{L}\d_-]{2,}/gu) ?? [];
  const named = tools.filter(
    ({ name, unlisted }) => words.includes(name.toLowerCase()) && (unlisted || words.length === 1),
  );
  if (named.length === words.length && named.length > 0) return named;
  const score = ({ name, description }: Tool): number =>
    words.reduce(
      (sum, word) =>
        sum + (name.toLowerCase().includes(word) ? 3 : 0) + Number(description.toLowerCase().includes(word)),
      0,
    );
  const found = tools.filter((tool) => tool.unlisted && (score(tool) > 0 || words.length === 0));
  return found.sort((one, other) => score(other) - score(one)).slice(0, MAX_FOUND);
}
