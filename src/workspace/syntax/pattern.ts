import type { NapiConfig, SgNode } from "@ast-grep/napi";
import { ALONE, type Language } from "./languages.ts";
import { dollarOf, parse } from "./parse.ts";

export const METAVARIABLE = /\$\$\$[A-Z_\d]*|\$[A-Z_][A-Z_\d]*/g;

/** A matcher for the pattern, or nothing unless it is one whole piece of code in this language. */
export async function matcherFor(language: Language, pattern: string): Promise<NapiConfig | undefined> {
  const dollar = dollarOf(language);
  const code = pattern.replaceAll("$", () => dollar);
  // A metavariable may stand where no name could, such as for the members of a class.
  const isBroken = (node: SgNode): boolean =>
    node.text().replaceAll(dollar, "$$").replace(METAVARIABLE, "").trim() !== "";
  for (const [before, after] of language.contexts ?? [ALONE]) {
    const root = await parse(language, before + code + after);
    if (!root || root.findAll({ rule: { kind: "ERROR" } }).some(isBroken)) continue;
    const node = innermostAround(root, before.length, before.length + code.length);
    if (node === root || ![code, `${code};`].includes(node.text().trim())) continue;
    if (before === "") return { rule: { pattern } };
    // A selector picks the first node of its kind, which may be part of the context.
    const selector = String(node.kind());
    if (root.find({ rule: { kind: selector } })?.id() !== node.id()) continue;
    return { rule: { pattern: { context: before + pattern + after, selector } } };
  }
  return undefined;
}

function innermostAround(node: SgNode, from: number, to: number): SgNode {
  const child = node.namedChildren().find((each) => each.range().start.index <= from && each.range().end.index >= to);
  return child ? innermostAround(child, from, to) : node;
}
