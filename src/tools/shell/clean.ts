const MIN_REPEATS = 4;

/**
 * Returns output as a terminal would show it: without colours, and with only the last state of each redrawn line. In
 * source text, a carriage return at the end of a line belongs to the file and is kept.
 */
export function renderTerminalOutput(text: string, mayBeSource = false): string {
  if (!/[\r\b\x1b]/.test(text)) return text;
  const lines: string[] = [];
  for (const raw of text.split("\n")) {
    if (!(mayBeSource ? /\r(?!$)|\x1b/ : /[\r\b\x1b]/).test(raw)) {
      lines.push(raw);
      continue;
    }
    // Moving the cursor up overwrites the lines above.
    for (const [, count] of raw.matchAll(/\x1b\[(\d*)[AF]/g))
      lines.length = Math.max(0, lines.length - Number(count || 1));
    const frames = raw.split(/\r|\x1b\[[01]?G/).map((frame) => withoutBackspaces(Bun.stripANSI(frame)));
    const last = frames.findLastIndex((frame) => frame.trim());
    // Keep an error message even if a progress bar drew over it.
    const lost = frames
      .slice(0, Math.max(0, last))
      .filter((frame) => /\b(error|fatal|fail(ed|ure))\b\S*:|错误|失败/i.test(frame) && !/\d+%|\d+\/\d+/.test(frame));
    lines.push(...new Set(lost), frames[last] ?? "");
  }
  return lines.join("\n");
}

function withoutBackspaces(frame: string): string {
  if (!frame.includes("\b")) return frame;
  const kept: string[] = [];
  for (const char of frame) char === "\b" ? kept.pop() : kept.push(char);
  return kept.join("");
}

export interface OutputLine {
  /** The line's number in the whole output, counted from 1. */
  number: number;
  text: string;
  /** How many lines of the output this line represents. */
  count: number;
  /** For a line that counts repeats, how many lines above it form the repeated group. */
  group?: number;
}

export function numberLines(text: string, first = 1): OutputLine[] {
  return text
    .replace(/\n$/, "")
    .split("\n")
    .map((each, index) => ({ number: first + index, text: each, count: 1 }));
}

/** Replaces each repeated line, or repeated group of up to four lines, with one copy and a count. */
export function collapseRepeats(lines: readonly OutputLine[]): OutputLine[] {
  const kept: OutputLine[] = [];
  for (let at = 0; at < lines.length; ) {
    const countRepeats = (period: number): number => {
      let end = at + period;
      while (end < lines.length && lines[end]?.text === lines[end - period]?.text) end++;
      return Math.floor((end - at) / period);
    };
    const period = [1, 2, 3, 4].find((each) => countRepeats(each) >= MIN_REPEATS);
    const group = lines.slice(at, at + (period ?? 1));
    const more = period ? countRepeats(period) - 1 : 0;
    const text = `[${period === 1 ? "the line" : `the ${period} lines`} above: ${more + 1} times in all]`;
    const savesSpace = more * group.reduce((sum, line) => sum + line.text.length + 1, 0) > text.length;
    kept.push(...group);
    if (savesSpace)
      kept.push({ number: (group.at(-1)?.number ?? 0) + 1, text, count: more * group.length, group: group.length });
    at += group.length * (savesSpace ? more + 1 : 1);
  }
  return kept;
}
