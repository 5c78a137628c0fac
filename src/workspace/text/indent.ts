const USUAL_STEP = 4;

const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));

/** One level of indentation, as `indents` show it. */
function stepOf(indents: string[]): string | undefined {
  const present = indents.filter((indent) => indent !== "");
  if (present.length === 0) return undefined;
  if (present.filter((indent) => indent.startsWith("\t")).length * 2 > present.length) return "\t";
  // An odd depth is alignment, as under the first line of a block comment.
  const common = present
    .map(({ length }) => length)
    .filter((depth) => depth % 2 === 0)
    .reduce(gcd, 0);
  return " ".repeat(common % USUAL_STEP === 0 ? USUAL_STEP : 2);
}

/**
 * Returns a function from an indentation in the model's style to the same in the file's.
 * `pairs` has each matched line's indentation as typed and as found, and `typed` those of the new lines.
 */
export function reindenter(pairs: [string, string][], typed: string[], fileText: string): (indent: string) => string {
  if (pairs.every(([given, found]) => given === found)) return (indent) => indent;
  const typedStep = stepOf([...pairs.map(([given]) => given), ...typed]) ?? "\t";
  const fileStep = stepOf(fileText.match(/^[ \t]+(?=\S)/gm) ?? []) ?? typedStep;
  // Lines that are all off by the same amount are in the file's style already.
  const shifts = new Set(pairs.map(([given, found]) => found.length - given.length));
  const scale = typedStep[0] === fileStep[0] && shifts.size === 1 ? 1 : fileStep.length / typedStep.length;
  const known = [...new Map(pairs.toReversed())];
  return (indent) => {
    const distance = ([given]: [string, string]): number => Math.abs(given.length - indent.length);
    const [given, found] = known.reduce((nearest, pair) => (distance(pair) < distance(nearest) ? pair : nearest));
    const more = (indent.length - given.length) * scale;
    if (more < 0) return found.slice(0, Math.max(0, found.length + Math.floor(more)));
    return found + fileStep.charAt(0).repeat(Math.floor(more)) + " ".repeat(Math.round((more % 1) / scale));
  };
}
