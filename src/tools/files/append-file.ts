import * as v from "valibot";
import type { Tool } from "#cjh-core";
import type { Desk } from "../../workspace/text/target.ts";
import { defineTool } from "../define.ts";
import { pathArgument } from "../path-argument.ts";
import { changing } from "./changing.ts";

export const appendFile = (desk: Desk): Tool =>
  defineTool({
    name: "append_file",
    description: "Add content to the end of a file that exists.",
    unlisted: true,
    input: { path: pathArgument(desk.place), content: v.string() },
    ...changing<{ path: string; content: string }>(desk, async (target, { content }) =>
      (await import("../../workspace/text/write.ts")).planAppend(target, content),
    ),
  });
