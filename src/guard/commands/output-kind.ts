import type { ParsedCommand } from "./parse.ts";
import { argTextsOf, parseGitCommand, programOf, type SimpleCommand } from "./words.ts";

/** How much of a command's output is file content, such as source text, a diff or search matches. */
export type OutputKind = "none" | "some" | "only";

const PRINTERS = /^(cat|bat|nl|head|tail|diff|sed|awk|jq|[ef]?grep|rg)$/;
/** These programs take a script or a pattern before their file operands. */
const SCRIPTED = /^(sed|awk|jq|[ef]?grep)$/;
const QUIET_PROGRAMS = /^(cd|echo|printf|true|ls|wc|pwd|find|xargs|sort|uniq|cut|tr|column)$/;

function printsFiles(part: SimpleCommand): boolean {
  const program = programOf(part);
  if (program === "git") {
    const { name, args } = parseGitCommand(part);
    return /^(diff|show|blame|grep|log|cat-file|range-diff)$/.test(name) || (name === "stash" && args[0] === "show");
  }
  const args = argTextsOf(part);
  const operands = args.filter((arg) => !/^(-|[+\d]+$)/.test(arg));
  const files = operands.slice(SCRIPTED.test(program) ? 1 : 0);
  const searchesFolder = program === "rg" || (program.endsWith("grep") && args.some((arg) => /^-\w*r/i.test(arg)));
  return PRINTERS.test(program) && (searchesFolder || files.some((file) => !/\.(log|out)$/.test(file)));
}

export function outputKindOf({ parts, reads }: ParsedCommand): OutputKind {
  if (!parts.some(printsFiles) && !(reads.length > 0 && parts.some((part) => PRINTERS.test(programOf(part)))))
    return "none";
  const isQuiet = (part: SimpleCommand): boolean =>
    printsFiles(part) ||
    PRINTERS.test(programOf(part)) ||
    QUIET_PROGRAMS.test(programOf(part)) ||
    (programOf(part) === "git" && parseGitCommand(part).name === "status");
  return parts.every(isQuiet) ? "only" : "some";
}
