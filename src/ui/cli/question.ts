import type { Question } from "../../core/events.ts";
import type { Answer } from "../../guard/guard.ts";
import type { LineReader } from "./line-reader.ts";
import { printDiff } from "./printer.ts";
import { stdout } from "./terminal.ts";

/** Shows the whole of what a call would do, and reads the answer. */
export async function askUser(reader: LineReader, { tool, args, reason, diff }: Question): Promise<Answer> {
  reader.clearDraft();
  stdout.line(`Allow ${tool}? It asks because ${reason}.`, "yellow");
  if (diff) printDiff(stdout, diff.unified_diff);
  else
    stdout.line(`  ${typeof args.command === "string" ? args.command.replaceAll("\n", "\n  ") : JSON.stringify(args)}`);
  const typed = (await reader.read("y = yes, n = no, or say what to do instead: "))?.trim() ?? "";
  if (/^(y|yes|是|好)$/i.test(typed)) return { allow: true };
  return { allow: false, message: /^(n|no|否|不|)$/i.test(typed) ? undefined : `The user said no: ${typed}` };
}
