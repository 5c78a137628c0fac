const USUAL_STEP = 4;

const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));

/** Infers one level of indentation from a list of indents. */
function inferIndentUnit(indents: string[]): string | undefined {
  const present = indents.filter((indent) => indent !== "");
  if (present.length === 0) return undefined;
  if (present.filter((indent) => indent.startsWith("\t")).length * 2 > present.length) return "\t";
  // An odd depth is alignment rather than nesting, as in the lines of a block comment.
  const common = present
    .map(({ length }) => length)
    .filter((depth) => depth % 2 === 0)
    .reduce(gcd, 0);
  return " ".repeat(common % USUAL_STEP === 0 ? USUAL_STEP : 2);
}

/** Infers the width of one level in the model's text, when all matched lines are off by the same amount. */
function shiftedStep(pairs: [string, string][], typed: string[], fileStep: string): number {
  const [depth = 0, other] = new Set(pairs.map(([given]) => given.length));
  // If two depths are as far apart as in the file, the model already uses the file's width. One depth alone proves
  // nothing.
  if (other !== undefined || fileStep === "\t") return fileStep.length;
  const distances = new Set(typed.map(({ length }) => Math.abs(length - depth)));
  return [2, USUAL_STEP].find((step) => distances.has(step)) ?? fileStep.length;
}

/**
 * Returns a function that converts an indent from the model's style to the file's. `pairs` holds each matched line's
 * indent as the model typed it and as the file has it. `typed` holds the indents of the new lines.
 */
export function createReindenter(
  pairs: [string, string][],
  typed: string[],
  fileText: string,
): (indent: string) => string {
  if (pairs.every(([given, found]) => given === found)) return (indent) => indent;
  const typedStep = inferIndentUnit([...pairs.map(([given]) => given), ...typed]) ?? "\t";
  const fileStep = inferIndentUnit(fileText.match(/^[ \t]+(?=\S)/gm) ?? []) ?? typedStep;
  const shifts = new Set(pairs.map(([given, found]) => found.length - given.length));
  const shifted = typedStep[0] === fileStep[0] && shifts.size === 1;
  const scale = fileStep.length / (shifted ? shiftedStep(pairs, typed, fileStep) : typedStep.length);
  const known = [...new Map(pairs.toReversed())];
  return (indent) => {
    const distance = ([given]: [string, string]): number => Math.abs(given.length - indent.length);
    const [given, found] = known.reduce((nearest, pair) => (distance(pair) < distance(nearest) ? pair : nearest));
    const more = (indent.length - given.length) * scale;
    if (more < 0) return found.slice(0, Math.max(0, found.length + Math.floor(more)));
    return found + fileStep.charAt(0).repeat(Math.floor(more)) + " ".repeat(Math.round((more % 1) / scale));
  };
}
