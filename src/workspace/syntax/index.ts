// The parser and its grammars load on first use.
import type { SyntaxProblem } from "./errors.ts";
import type { OutlineEntry } from "./outline.ts";

/** The signatures of functions, classes, methods and types, or Markdown's headings. Empty where there is no grammar. */
export async function outlineOf(path: string, text: string): Promise<OutlineEntry[]> {
  return (await import("./outline.ts")).outline(path, text);
}

/** The lines that do not parse, in order. Empty where there is no grammar. */
export async function syntaxErrorsOf(path: string, text: string): Promise<SyntaxProblem[]> {
  return (await import("./errors.ts")).syntaxErrors(path, text);
}
