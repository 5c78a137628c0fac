import * as v from "valibot";
import type { Tool } from "#cjh-core";
import type { FileToolState } from "../../workspace/text/target.ts";
import { defineTool } from "../define.ts";
import { resolvePathIn } from "../path-argument.ts";
import { fileMutationSteps } from "./mutation.ts";

export const writeFile = (state: FileToolState): Tool =>
  defineTool({
    name: "write_file",
    description: "Create a file and its folders, or replace the whole of one that you have read.",
    input: {
      path: v.pipe(
        v.string(),
        v.check((path) => !path.endsWith("/"), "it ends in a slash, so it names no file"),
        resolvePathIn(state.place),
      ),
      content: v.string(),
    },
    ...fileMutationSteps<{ path: string; content: string }>(
      state,
      async (target, { content }) => (await import("../../workspace/text/write.ts")).planWrite(target, content),
      { replacesWhole: true },
    ),
  });
