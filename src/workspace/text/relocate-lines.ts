const MAX_CONTEXT = 100;
/** If nearly all lines are alike, comparing every candidate would take quadratic time. */
const MAX_COMPARISONS = 5_000_000;

/**
 * Finds where the `count` lines at index `from` of `before` are in `after`. Returns undefined if they changed or if the
 * match is ambiguous, because a refusal only costs another read, while a wrong guess destroys the user's text.
 */
export function relocateLines(before: string[], after: string[], from: number, count: number): number | undefined {
  const match = findMutualMatch(before, after, from, count);
  if (match === undefined) return undefined;
  const above = from === 0 ? -1 : findMutualMatch(before, after, from - 1, 1);
  const below = from + count === before.length ? after.length : findMutualMatch(before, after, from + count, 1);
  // If other text now lies between the old neighbours, the lines were changed and the match is only a copy of them.
  const replaced = above !== undefined && below !== undefined && below > above + 1 && (match < above || match > below);
  return replaced ? undefined : match;
}

/** Returns the lines' best match in `after`, provided that its own best match in `before` is these lines. */
function findMutualMatch(before: string[], after: string[], from: number, count: number): number | undefined {
  const match = findBestMatch(before, after, from, count);
  return match !== undefined && findBestMatch(after, before, match, count) === from ? match : undefined;
}

/** Finds the occurrence in `there` of the lines at `from` in `here` that has the most equal lines around it. */
function findBestMatch(here: string[], there: string[], from: number, count: number): number | undefined {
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
    // A match of only brackets and blank lines proves nothing, since those occur everywhere.
    const isDistinctive = here
      .slice(Math.max(0, from - up), from + count + down)
      .some((line) => /[\p{L}\p{N}]/u.test(line));
    best = { at: isDistinctive && up + down > best.score ? at : undefined, score: up + down };
  }
  return best.at;
}
