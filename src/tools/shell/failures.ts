import type { Line } from "./clean.ts";

const PASSING =
  /^\s*(ok\b|[✓✔√]|\(pass\)|PASS(ED)?\b|--- (PASS|SKIP)|=== (RUN|CONT|PAUSE)|\[ *(OK|RUN|PASS(ED)?) *\]|# Subtest)|(\.\.\. ?|\s)(ok|OK|PASSED|Passed|SKIPPED)\b[^a-z]*(sec|m?s\)?)?$|通过$/;
const WARNING =
  /^\W*(warn(ing)?|note|info|debug|hint|npm warn)\b|[\s:[](warn(ing)?|WARN(ING)?|INFO|DEBUG)\b[\s:\][]|Warning:|警告/i;
export const FAILURE =
  /^\W*(not ok|FAIL|Fail(ed|ure)|Traceback|panic|(fatal )?error\b|Error\b|ERROR|fatal\b|FATAL|npm (ERR|error)|Caused by)|^\s*([✗✘×✕✖❌●]|E {2,}|\(fail\))|\b\w*(Error|Exception|Failure|Failed)(: |$)|[:-] (fatal |parse )?error\b|\berror ?(\[\w+\]|[A-Z]+\d+)|\b(FAIL|FAILED|ERROR)\b|panicked at|undefined reference|Segmentation fault|Assertion\b.*fail|: \*\*\* |错误[:：]|失败|异常[:：]/;
const DOUBT = /\b(errors?|fail(s|ed|ure)?|expected|cannot|unable|denied|refused|not found|timed out|exception)\b/i;

const MAX_AFTER = 12;
const MAX_BEFORE = 3;
const LOOKED_AT_CHARS = 500;
/** A form that so many lines share is the log's background. */
const COMMON = 12;

export const isPassing = ({ text }: Line): boolean => PASSING.test(text.slice(0, LOOKED_AT_CHARS));

/** A line that reports a failure, and those around it that explain it, the nearest first. All are indexes. */
export interface Failure {
  at: number;
  around: number[];
  /** It says so, and is not only unusual. */
  isPlain: boolean;
}

/**
 * The failures in a log, the most telling first. Words find most. Where the command `failed`, so does being unlike the
 * rest, which holds in any language. A message that comes again and again counts once, and after the rare ones.
 */
export function failuresIn(lines: readonly Line[], failed: boolean): Failure[] {
  const starts = lines.map(({ text }) => text.slice(0, LOOKED_AT_CHARS));
  const forms = starts.map(
    (text) => /^\s*\S*/.exec(text.replace(/\d+/g, "0"))?.[0].replace(/[\w.-]*\/[\w./-]*/, "/") ?? "",
  );
  const formCounts = counted(forms);
  const isCommon = (at: number): boolean => (formCounts.get(forms[at] ?? "") ?? 0) >= COMMON;
  const hasBackground = forms.filter((_, at) => isCommon(at)).length > lines.length * 0.7;
  const isQuiet = (at: number): boolean => {
    const text = starts[at] ?? "";
    const [warning, failure] = [text.search(WARNING), text.search(FAILURE)];
    return (PASSING.test(text) && failure !== 0) || (warning >= 0 && (failure < 0 || warning < failure));
  };
  const weights = starts.map((text, at) => {
    if (!text.trim() || isQuiet(at)) return 0;
    if (FAILURE.test(text)) return 3;
    return failed ? Number(DOUBT.test(text)) + 1.5 * Number(hasBackground && !isCommon(at)) : 0;
  });
  const messages = starts.map((text, at) => (weights[at] ? text.replace(/\d+/g, "0").trim() : ""));
  const messageCounts = counted(messages);
  const rank = (at: number): number =>
    (weights[at] ?? 0) - ((messageCounts.get(messages[at] ?? "") ?? 0) >= COMMON ? 1.75 : 0);
  const found = weights.flatMap((weight, at) => (weight > 0 ? [at] : []));
  const isFirst = new Set(new Map(found.toReversed().map((at) => [messages[at], at])).values());
  // Where messages differ only in their numbers, one of each comes before the second of any.
  found.sort(
    (one, other) => Number(isFirst.has(other)) - Number(isFirst.has(one)) || rank(other) - rank(one) || one - other,
  );

  const explains = (at: number): boolean =>
    at >= 0 &&
    at < lines.length &&
    !isQuiet(at) &&
    (!hasBackground || !isCommon(at) || /^\s|^$/.test(starts[at] ?? ""));
  const run = (from: number, step: number, most: number): number[] =>
    most > 0 && explains(from) ? [from, ...run(from + step, step, most - 1)] : [];
  return found.slice(0, 1000).map((at) => {
    const [after, before] = [run(at + 1, 1, MAX_AFTER), run(at - 1, -1, MAX_BEFORE)];
    return {
      at,
      around: [...after.slice(0, 3), ...before.slice(0, 2), ...after.slice(3), ...before.slice(2)],
      isPlain: weights[at] === 3,
    };
  });
}

function counted(keys: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}
