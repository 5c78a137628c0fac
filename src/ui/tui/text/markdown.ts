import { codeLines } from "./code.ts";
import { lazy } from "./lazy.ts";
import type { Line } from "./line.ts";
import type { Piece } from "./pieces.ts";
import { wrap } from "./wrap.ts";

/** The lexer's time grows faster than its input in these, so text past them stays plain. */
const MOST_MARKS = 600;
const TOO_DEEP = /^(?:[ \t]*(?:>|[-*+] |\d+[.)] )){12}|^[ \t]{60}[-*+>\d]/m;
const TOO_WIDE = /^(?:[^|\n]*\|){40}/m;

/** Call it early to have the lexer at hand when the first text comes. */
export const markdownLexer = lazy(() => import("./blocks.ts"));

/** The text is plain until the lexer has loaded and `onChange` is called. */
export function pieceLines({ source, info, gap, joined }: Piece, width: number, onChange: () => void): Line[] {
  const lines = info === undefined ? proseLines(source, width, onChange) : codeLines(source, info, width, onChange);
  if (joined && lines[0]) lines[0].joint = "";
  return gap ? [{ spans: [] }, ...lines] : lines;
}

function proseLines(source: string, width: number, onChange: () => void): Line[] {
  const marks = source.match(/[*_~[<\\]/g)?.length ?? 0;
  const isTame = marks <= MOST_MARKS && !TOO_DEEP.test(source) && !TOO_WIDE.test(source);
  const lexer = isTame ? markdownLexer(onChange) : undefined;
  return lexer ? lexer.lexedLines(source, width, onChange) : wrap([{ text: source }], width);
}
