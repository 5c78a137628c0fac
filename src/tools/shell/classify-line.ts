// Classifies a line of a log by its wording: a passing test, a warning, a failure, or none of these.

const PASSING =
  /^\s*(ok\b|[✓✔√]|\(pass\)|PASS(ED)?\b|--- (PASS|SKIP)|=== (RUN|CONT|PAUSE|NAME)|\[ *(OK|RUN|PASS(ED)?) *\]|# Subtest)|(?<![未不])通过$/;
const ENDS_WITH_PASS = /(\.\.\. ?|\s)(ok|OK|PASSED|Passed|SKIPPED)\b[^a-z]*(sec|m?s\)?)?$/;
/** Matches a test result after dots or a test's path. It counts as a pass whatever words the test's name has. */
const PASS_RESULT = /\.\.\. *(ok|OK|Passed)\b|(::| > ).{0,200} (PASSED|SKIPPED)/;
const COMPARISON =
  /(^|\s)(expect(ed|ing)|want(ed)?|got|received|actual|assert|\w*(error|exception):)[\s:]|\b(not|be) ok\b/i;
export const WARNING =
  /^\W*(warn(ing)?|note|info|debug|hint|npm warn)\b|[\s:[](warn(ing)?|WARN(ING)?|INFO|DEBUG)\b[\s:\][]|\b(level|lvl|severity)"?[=:] ?"?(warn|info|debug|trace)|Warning:|警告/i;
export const FAILURE =
  /^[^\w\n]*(not ok|FAIL|Fail(ed|ure)|Traceback|panic|(fatal )?error\b|Error\b|ERROR|fatal\b|FATAL|npm (ERR|error)|Caused by)|^[ \t]*([✗✘×✕✖❌●]|E {2,}|\(fail\))|\b\w*(Error|Exception|Failure|Failed)(: |$)|[:-] (fatal |parse )?error\b|:\d+ +error\b|((^|\s)\w+="?|": ?")(error|fatal|fail(ed|ure)?)("|\s|$)|\berror ?(\[\w+\]|[A-Z]+\d+)|\b(FAIL|FAILED|ERROR)\b|panicked at|undefined reference|Segmentation fault|Assertion\b.{0,400}fail|: \*\*\* |错误[:：]|失败|[未不]通过|异常[:：]/;
export const FAILURE_HINT =
  /\b(errors?|fail(s|ed|ure)?|expected|want|cannot|unable|denied|refused|not found|timed out|exception)\b/i;
/** A test's own output comes between this line and the test's result. */
export const TEST_START = /^\s*(=== (RUN|CONT|NAME)|\[ *RUN *\]|# Subtest)/;
/** Matches a line of source that a compiler quotes, or the carets under it. */
export const QUOTED_SOURCE = /^ *(\d+ +| )\|( |$)/;
export const NOTE = /^\W*(note|help|hint)\b/i;

const MAX_CLASSIFIED_CHARS = 500;

export const clipForClassifying = (text: string): string => text.slice(0, MAX_CLASSIFIED_CHARS).trimEnd();

export const isPassing = (text: string): boolean =>
  PASSING.test(text) || (ENDS_WITH_PASS.test(text) && (!COMPARISON.test(text) || PASS_RESULT.test(text)));

/** What a line's wording indicates. `reported` means that a line at the info or debug level mentions a failure. */
export type LineKind = "passing" | "warning" | "reported" | "failure" | "none";

export function classifyLine(text: string): LineKind {
  const failure = text.search(FAILURE);
  if (QUOTED_SOURCE.test(text)) return failure < 0 ? "none" : "failure";
  if (failure !== 0 && isPassing(text)) return "passing";
  const warning = WARNING.exec(text);
  if (!warning || (failure >= 0 && failure <= warning.index)) return failure < 0 ? "none" : "failure";
  return /info|debug/i.test(warning[0]) && (failure >= 0 || /(?<!\b0) failed\b(?![:=] ?0)/.test(text))
    ? "reported"
    : "warning";
}
