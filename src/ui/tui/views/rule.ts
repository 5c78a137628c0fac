import type { ColourRole, Line, Span } from "../text/line.ts";
import { cellsOf, clip } from "../text/wrap.ts";

/** The row above the editor or a dialog: what is going on, and, where there is room, what keys do. */
export function rule(title: Span[], hint: string, width: number, tone: ColourRole = "border"): Line {
  const start = title.length > 0 ? clip([{ text: "─ ", tone }, ...title, { text: " " }], width) : [];
  const hinted: Span[] = [
    { text: ` ${hint} `, tone: "muted" },
    { text: "─", tone },
  ];
  const end = hint && cellsOf(start) + cellsOf(hinted) < width ? hinted : [];
  return { spans: [...start, { text: "─".repeat(Math.max(0, width - cellsOf(start) - cellsOf(end))), tone }, ...end] };
}
