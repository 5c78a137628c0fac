import * as v from "valibot";
import type { Tool } from "#cjh-core";
import type { Desk } from "../../workspace/text/target.ts";
import { defineTool } from "../define.ts";
import { resolvePathIn } from "../path-argument.ts";
import { changing } from "./changing.ts";

export const writeFile = (desk: Desk): Tool =>
  defineTool({
    name: "write_file",
    description: "Create a file and its folders, or replace the whole of one that you have read.",
    input: {
      path: v.pipe(
        v.string(),
        v.check((path) => !path.endsWith("/"), "it ends in a slash, so it names no file"),
        resolvePathIn(desk.place),
      ),
      content: v.string(),
    },
    ...changing<{ path: string; content: string }>(
      desk,
      async (target, { content }) => (await import("../../workspace/text/write.ts")).planWrite(target, content),
      { replacesWhole: true },
    ),
  });
