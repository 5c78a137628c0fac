const MAX_CONTEXT = 100;
/** Among lines that are nearly all alike, comparing each place would take the square of their number. */
const MAX_COMPARISONS = 5_000_000;

/**
 * Where the `count` lines at index `from` of `before` are in `after`. Undefined where they changed, and also where it
 * is unclear which of several alike they are: a refusal costs a read, and a wrong guess costs the user's text.
 */
export function follow(before: string[], after: string[], from: number, count: number): number | undefined {
  const twin = twinOf(before, after, from, count);
  if (twin === undefined) return undefined;
  const above = from === 0 ? -1 : twinOf(before, after, from - 1, 1);
  const below = from + count === before.length ? after.length : twinOf(before, after, from + count, 1);
  // Where the old neighbours have something else between them, the lines changed and the twin is a copy.
  const replaced = above !== undefined && below !== undefined && below > above + 1 && (twin < above || twin > below);
  return replaced ? undefined : twin;
}

/** The lines' likeliest place in `after`, if they in turn are its likeliest place in `before`. */
function twinOf(before: string[], after: string[], from: number, count: number): number | undefined {
  const twin = likeliest(before, after, from, count);
  return twin !== undefined && likeliest(after, before, twin, count) === from ? twin : undefined;
}

/** Of the places in `there` that have the lines at `from` in `here`, the one with the most equal lines around it. */
function likeliest(here: string[], there: string[], from: number, count: number): number | undefined {
  let compared = 0;
  const run = (a: number, b: number, step: number, limit: number): number => {
    let length = 0;
    while (length < limit && here[a + length * step] === there[b + length * step]) length++;
    compared += length;
    return length;
  };
  let best: { at?: number; score: number } = { score: -1 };
  for (let at = there.indexOf(here[from] ?? ""); at >= 0; at = there.indexOf(here[from] ?? "", at + 1)) {
    if (compared > MAX_COMPARISONS) return undefined;
    if (run(from, at, 1, count) < count) continue;
    // The file's start and end each count as one more line.
    const up = run(from - 1, at - 1, -1, Math.min(MAX_CONTEXT, from + 1));
    const down = run(from + count, at + count, 1, Math.min(MAX_CONTEXT, here.length - from - count + 1));
    if (up + down < best.score) continue;
    // Brackets and blank lines alone are found anywhere.
    const telling = here.slice(Math.max(0, from - up), from + count + down).some((line) => /[\p{L}\p{N}]/u.test(line));
    best = { at: telling && up + down > best.score ? at : undefined, score: up + down };
  }
  return best.at;
}
