import * as v from "valibot";
import type { Tool } from "#cjh-core";
import { inTurn } from "../../workspace/text/links.ts";
import type { Desk } from "../../workspace/text/target.ts";
import { count, defineTool } from "../define.ts";
import { resolvePathIn } from "../path-argument.ts";

export const readFile = (desk: Desk, spillFolder: string): Tool =>
  defineTool({
    name: "read_file",
    description:
      "Read a file, PDF or image: `path#tag`, then rows `N:text`. Past 400 lines it gives an outline: ask for lines by offset (from 1) and limit.",
    input: {
      // A short placeholder from compaction abbreviates the spill folder as `…`.
      path: v.pipe(
        v.string(),
        v.transform((path) => path.replace(/^…(?=[\\/])/, () => spillFolder)),
        resolvePathIn(desk.place),
      ),
      offset: v.optional(count),
      limit: v.optional(count),
      column: v.optional(count),
      encoding: v.optional(v.string()),
    },
    undocumented: ["column", "encoding"],
    access: ({ path }) => ({ reads: [path] }),
    run: ({ path, ...request }, context) =>
      inTurn(path, async () => {
        const { targetOf } = await import("../../workspace/text/target.ts");
        const { read } = await import("../../workspace/text/read.ts");
        return { ...(await read(targetOf(desk, path, context), request)), maxChars: Infinity };
      }),
  });
