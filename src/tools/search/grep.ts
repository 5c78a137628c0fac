import * as v from "valibot";
import type { Tool } from "#cjh-core";
import type { Workspace } from "../../workspace/paths.ts";
import type { PathFilter } from "../../workspace/search/scope.ts";
import { defineTool, nonNegativeInteger } from "../define.ts";
import { pattern, searchPath } from "./arguments.ts";

export function grepTool(place: Workspace, mayShow: PathFilter, mayName: PathFilter): Tool {
  return defineTool({
    name: "grep",
    description: "Search file contents by regex; (?i) ignores case. context: lines around each match.",
    input: {
      pattern,
      path: searchPath(place),
      glob: v.optional(pattern),
      context: v.optional(v.pipe(nonNegativeInteger, v.maxValue(1000))),
    },
    access: ({ path }) => ({ reads: [path] }),
    async run({ path, ...query }, { signal }) {
      const { grep } = await import("../../workspace/search/grep.ts");
      return {
        content: await grep({ place, path, signal, mayName }, { ...query, mayShow }),
      };
    },
  });
}
