import type { Access, Diff, ToolContext, ToolOutput } from "#cjh-core";
import type { Change } from "../../workspace/text/change.ts";
import { inTurn, isHardLinked } from "../../workspace/text/links.ts";
import type { Desk, Target } from "../../workspace/text/target.ts";

interface Changing<Args> {
  access(args: Args): Access;
  preview(args: Args, context: ToolContext): Promise<Diff | undefined>;
  run(args: Args, context: ToolContext): Promise<ToolOutput>;
}

/**
 * Builds a file tool's `access`, `preview` and `run` from one `plan`, so the preview matches the edit. `path` is
 * absolute.
 */
export function changing<Args extends { path: string }>(
  desk: Desk,
  plan: (target: Target, args: Args) => Promise<Change>,
  { replacesWhole = false } = {},
): Changing<Args> {
  const writable = (path: string): string => desk.place.temp?.prepareWrite(path, replacesWhole) ?? path;
  const planned = async (args: Args, context: ToolContext): Promise<Change> => {
    const { targetOf } = await import("../../workspace/text/target.ts");
    return plan(targetOf(desk, writable(args.path), context), args);
  };
  return {
    access(args) {
      const path = writable(args.path);
      // The file's other hard links are unknown, so run alone. Otherwise a read through one of them could overtake this
      // call.
      return { writes: [path], ...(isHardLinked(path) && { exclusive: true }) };
    },
    // A call that will be refused has no diff, and gives its reason when it runs.
    preview: async (args, context) => (await planned(args, context).catch(() => undefined))?.diff,
    async run(args, context) {
      const path = writable(args.path);
      const output = await inTurn(path, async () => (await planned(args, context)).apply());
      const { temp } = desk.place;
      if (temp && temp.display(path) !== path) temp.publish();
      return output;
    },
  };
}
