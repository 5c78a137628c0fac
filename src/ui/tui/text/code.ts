import { lazy } from "./lazy.ts";
import type { Line } from "./line.ts";
import { indented, wrap } from "./wrap.ts";

/** Some grammars take time by the square of a line's length, and a line this long is data anyway. */
const LONG_LINE = /^.{500}/m;

const highlighter = lazy(() => import("./highlight.ts"));

/** `info` is what follows a fence's opening. The code is plain until the grammars have loaded and `onChange` is called. */
export function codeLines(code: string, info: string, width: number, onChange: () => void): Line[] {
  const language = /^[\w+#-]+/.exec(info.trim())?.[0].toLowerCase();
  const coloured = language && !LONG_LINE.test(code) && highlighter(onChange)?.highlight(code, language);
  const lines = indented(width, (room) => wrap(coloured || [{ text: code }], room));
  return lines.map((line) => ({ ...line, back: "panel" }));
}
