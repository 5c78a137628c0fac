import type { Rule, SgNode } from "@ast-grep/napi";
import { extrasBeyond, withoutExtras } from "./extras.ts";
import { ALONE, type Context, type Language } from "./languages.ts";
import { dollarOf, parse } from "./parse.ts";

export const METAVARIABLE = /\$\$\$[A-Z_\d]*|\$[A-Z_][A-Z_\d]*/g;

export interface Matcher {
  rule: Rule;
  /** Parts of the code that do not count, since the pattern says nothing of them. */
  extras?: Rule;
}

/** Offsets in a text. */
export interface Match {
  from: number;
  to: number;
}

interface Reading {
  matcher: Matcher;
  /** How many tokens the parser had to skip or make up. */
  repairs: number;
}

/** A matcher for the pattern, or nothing unless it is one whole piece of code in this language. */
export async function matcherFor(language: Language, given: string): Promise<Matcher | undefined> {
  if (/^\$\$\$\w*$/.test(given)) return undefined;
  // A bare name may be that of a variable, a field or a type, which grammars tell apart.
  if (/^[\p{L}\d_]+$/u.test(given)) return { rule: { regex: `^${given}$` } };
  // C++ takes `f() { $$$ }` for an initializer. Left open, a body matches whatever it holds.
  const pattern = language.name === "cpp" ? given.replace(/(\)[\w ]*\s*\{)\s*\$\$\$\w*\s*\}$/, "$1") : given;
  const contexts = (pattern === given && language.contexts) || [ALONE];
  const readings = await Promise.all(contexts.map((context) => read(language, pattern, context)));
  return readings.filter((each) => each !== undefined).sort((a, b) => a.repairs - b.repairs)[0]?.matcher;
}

/** In the order of the text. Undefined for a text that cannot be parsed. */
export async function matchesIn(
  language: Language,
  text: string,
  { rule, extras }: Matcher,
): Promise<Match[] | undefined> {
  const root = await parse(language, text);
  if (!root) return undefined;
  const found = root.findAll({ rule });
  const bare = extras ? withoutExtras(text, root, extras) : text;
  const more = bare === text ? [] : (await parse(language, bare))?.findAll({ rule });
  return (
    more &&
    [...found, ...more]
      .map((node) => node.range())
      .map(({ start, end }) => ({ from: start.index, to: end.index }))
      .sort((a, b) => a.from - b.from)
  );
}

async function read(language: Language, pattern: string, [before, after]: Context): Promise<Reading | undefined> {
  const dollar = dollarOf(language);
  const code = pattern.replaceAll("$", () => dollar);
  const root = await parse(language, before + code + after);
  if (!root) return undefined;
  const skipped = root.findAll({ rule: { kind: "ERROR" } });
  // A metavariable may stand where no name could, such as for the members of a class.
  if (skipped.some((node) => node.text().replaceAll(dollar, "$$").replace(METAVARIABLE, "").trim())) return undefined;
  const node = innermostAround(root, before.length, before.length + code.length);
  if (node === root || ![code, `${code};`].includes(node.text().trim())) return undefined;

  const repairs = skipped.length + root.findAll({ rule: { regex: "^$" } }).length;
  const extras = extrasBeyond(language, node);
  if (before === "") return { matcher: { rule: { pattern }, extras }, repairs };
  // A selector picks the first node of its kind, which may be part of the context.
  const selector = String(node.kind());
  if (root.find({ rule: { kind: selector } })?.id() !== node.id()) return undefined;
  return { matcher: { rule: { pattern: { context: before + pattern + after, selector } }, extras }, repairs };
}

function innermostAround(root: SgNode, from: number, to: number): SgNode {
  const spans = (node: SgNode): boolean => node.range().start.index <= from && node.range().end.index >= to;
  const child = root.namedChildren().find(spans);
  return child ? innermostAround(child, from, to) : root;
}
