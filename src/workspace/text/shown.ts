import { changeOf, hunksOf } from "./diff.ts";
import { linesOf } from "./lines.ts";
import type { Span, Target } from "./target.ts";
import { recordOf } from "./versions.ts";

const MIN_LINES_LOST = 50;
/** Of the lines that were never shown. A smaller loss is a rewrite of similar length. */
const MIN_SHARE_LOST = 0.3;

/** The lines of a version that the model has been shown once it gets `view`. Undefined for all of them. */
export function shownWith(target: Target, hash: string, view: string, total = Infinity): Span[] | undefined {
  const { known, shown } = recordOf(target);
  if (known === hash && !shown) return undefined;
  // Pages that are read together do not see each other's record in the log.
  const recent = target.pages.get(target.path);
  const earlier = [...((known === hash && shown) || []), ...(recent?.hash === hash ? recent.shown : [])];
  const all = united([...earlier, ...leadingRows(view)]);
  target.pages.set(target.path, { hash, shown: all });
  return total === 0 || all.some(([from, to]) => from === 0 && to >= total) ? undefined : all;
}

/** A page's rows, or those that open an outline. */
function leadingRows(view: string): Span[] {
  const rows = view.split("\n[", 1)[0] ?? "";
  const [first, last] = [Number.parseInt(rows, 10), Number.parseInt(rows.slice(rows.lastIndexOf("\n") + 1), 10)];
  return first ? [[first - 1, last]] : [];
}

function united(spans: Span[]): Span[] {
  const all: Span[] = [];
  for (const [from, to] of spans.toSorted(([a], [b]) => a - b)) {
    const last = all.at(-1);
    if (last && from <= last[1]) last[1] = Math.max(last[1], to);
    else all.push([from, to]);
  }
  return all;
}

/** Where the lines of `shown` are after a change. */
export function shownAfter(shown: Span[], before: string, after: string): Span[] {
  const { skipped, old, now } = changeOf(before, after);
  const hunks = hunksOf(old, now);
  const moved = (line: number): number => {
    const hunk = hunks.findLast(({ from }) => skipped + from <= line);
    if (!hunk) return line;
    const into = line - skipped - hunk.from;
    return skipped + hunk.to + (into < hunk.removed ? Math.min(into, hunk.added) : into - hunk.removed + hunk.added);
  };
  return united(shown.map(([from, to]) => [from && moved(from), moved(to)]));
}

/** Why `after` should not replace `before`, where it is shorter by many lines that are outside `shown`. */
export function unseenLoss(shown: Span[], before: string, after: string): string | undefined {
  const [old, fresh] = [linesOf(before), linesOf(after)];
  if (old.length - fresh.length < MIN_LINES_LOST) return undefined;
  const isShown = new Uint8Array(old.length);
  for (const [from, to] of shown) isShown.fill(1, from, to);
  const left = new Map<string, number>();
  for (const line of fresh) left.set(line.trim(), (left.get(line.trim()) ?? 0) + 1);
  const isLost = (line: string): boolean => {
    const count = left.get(line.trim()) ?? 0;
    if (count > 0) left.set(line.trim(), count - 1);
    return count === 0;
  };
  // Shown lines claim their copies first, so that a closing brace among them does not vouch for an unseen one.
  for (const line of old.filter((_, i) => isShown[i])) isLost(line);
  const unseen = old.filter((_, i) => !isShown[i]);
  const lost = unseen.filter(isLost).length;
  const many = Math.max(MIN_LINES_LOST, unseen.length * MIN_SHARE_LOST);
  if (Math.min(lost, old.length - fresh.length) < many) return undefined;
  return `Refused: ${old.length} lines would become ${fresh.length}, losing ${lost} that you have not read. Use edit to change a part, or read on from offset ${isShown.indexOf(0) + 1}. If they are meant to go, repeat the same call.`;
}
