import { DotenvReader, type EnvValue } from "./dotenv.ts";
import { selectRedacted } from "./env-values.ts";
import { isEnvFile } from "./locations.ts";
import { mayNameSecret } from "./names.ts";
import { type CharRange, findUnfinished, redactSpans, VisibleText } from "./spans.ts";

/** What the filter needs to know about the call whose output it checks. */
export interface OutputContext {
  /** Whether the call may print a `.env` file that the search cannot find, such as one on another machine. */
  mayPrintEnvFile: boolean;
  /** Values that the call may print with no name before them, each alone on a line, as `cut -d= -f2` does. */
  bareLines: ReadonlySet<string>;
  /** Plain-word secrets that the call may print anywhere, because it expands their variables. */
  bareWords: readonly string[];
  /** Whether an example file has the same value, in which case it is not a secret. */
  isInExampleFile(entry: EnvValue): boolean;
  /** Whether a `.env` file that has been read has this value. */
  isKnown(entry: EnvValue): boolean;
  /** Records a value as a secret, because the output itself says that it is from a `.env` file. */
  learn(entry: EnvValue): void;
  /** Reports a value that may be from an unknown `.env` file, so that the file can be found before the value is shown. */
  suspect(entry: EnvValue): void;
}

/** A line longer than this is checked in parts. */
const MAX_LINE_CHARS = 64 * 1024;
const MAX_PREFIX_CHARS = 600;
/**
 * Output with more assignments than this is a data file or a dump. Later lines of it trigger no search for `.env`
 * files.
 */
const MAX_SUSPECT_LINES = 5000;

/** A search puts the file's name, and perhaps a revision and a line number, before each line. */
const FILE_PREFIX = /^(?:[^\s:=]+:)??((?:[^:=]*[/\\])?[\w.-]*\.env(?:rc|[._][\w.]*|-[a-z]+)?)(?::\d+:|-\d+-|[:-])/;
/** What a diff, a word diff, a numbered listing or `git blame` puts before a line. */
const PREFIX_PATTERN = String.raw`(?:@@ [-+\d, ]+ @@ ?|\^?[\da-f]{7,40} [^)]{0,200}\d\) |[ \t]*\d+[:\t-]|[<>+-]{1,2}|\{\+|\[-)?`;
const LINE_PREFIX = new RegExp(`^${PREFIX_PATTERN}`);
const DIFF_HEADER = /^(?:diff .* |\+\+\+ (?!\/dev\/null))"?([^\t"]+)/;
const DIFF_LINE = /^(?:$|[ +\-@\\<>#]|\[-|\{\+|\d+(,\d+)?[acd]\d|index |(new|old|deleted) |similarity |rename |\w+=)/;
/** Matches any name before `=`, or an upper-case name before ` = ` or `: `. */
const VARIABLE_PATTERN = String.raw`[ \t#\u00a0\u3000\uFEFF\uFFFD]{0,200}(?:export +|declare -x )?(?:([A-Za-z_][\w.]*)=|([A-Z][A-Z\d_]+)(?: = |: ))`;
const VARIABLE = new RegExp(`^${VARIABLE_PATTERN}`);
/** The start of a line that sets a variable or opens a diff. */
const LINE_TO_CHECK = new RegExp(String.raw`^(?:diff |\+\+\+ |${PREFIX_PATTERN}${VARIABLE_PATTERN})`, "m");
const VALUE_LEAD = /^\s*["'`]?/;
const BASE_64 = /^[A-Za-z\d+/]{16,}={0,2}$/;
/** Matches a value that is source code rather than a literal: a call, an index or a property path. */
const CODE = /^[a-z_][\w.]*[([].*[)\]}][,;]?$|^[a-z_]+(\.[A-Za-z_]+\d?)+[,;]?$|[,;({[]$|^\$[({]/i;

/**
 * Redacts the values of `.env` lines in one call's output. It covers values that the redactor cannot know in advance,
 * such as those from an older commit, another machine, or a file that was just written.
 */
export class EnvOutputFilter {
  readonly #context: OutputContext;
  #reader = new DotenvReader();
  /** The unfinished last line, and how many of its characters have been returned already. */
  #line = "";
  #passed = 0;
  #isInEnvDiff = false;
  #suspectLines = 0;

  constructor(context: OutputContext) {
    this.#context = context;
  }

  /**
   * Returns the text that is safe to show so far. Text that may be a secret is held back until its line ends or `last`
   * is set.
   */
  push(piece: string, last = false): string {
    const text = this.#line + piece;
    const lineStart = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
    const end = last || text.length - lineStart > MAX_LINE_CHARS ? text.length : lineStart;
    const safe = redactSpans(text, this.#findSpans(text.slice(0, end)), this.#passed, Math.max(this.#passed, end));
    this.#line = text.slice(end);
    const from = Math.max(0, this.#passed - end);
    this.#passed = Math.max(from, this.#findUndecided(this.#line));
    return safe + this.#line.slice(from, this.#passed);
  }

  #findUndecided(raw: string): number {
    if (this.#reader.isInValue || this.#isInEnvDiff) return 0;
    const visible = new VisibleText(raw);
    const line = visible.text;
    const { bareLines, bareWords, mayPrintEnvFile } = this.#context;
    const bare = line.replace(VALUE_LEAD, "");
    if (bareLines.values().some((value) => value.startsWith(bare) || bare.startsWith(value))) return 0;
    const prefix = filePrefixOf(line);
    const start = LINE_PREFIX.exec(line)?.[0].length ?? 0;
    const variable = matchVariable(line.slice(start, MAX_PREFIX_CHARS));
    const comment = mayPrintEnvFile && line.startsWith("#") ? 1 : line.length;
    const value = prefix ?? (variable ? start + variable.length : comment);
    return visible.rawIndex(Math.min(value, ...bareWords.map((word) => findUnfinished(line, word))));
  }

  #findSpans(raw: string): CharRange[] {
    const visible = new VisibleText(raw);
    const spans: CharRange[] = [];
    const isMidway = this.#reader.isInValue || this.#isInEnvDiff;
    const mayMatter = isMidway || this.#context.bareLines.size > 0 || mayHaveEnvLine(visible.text);
    for (const { index, 0: line } of mayMatter ? visible.text.matchAll(/[^\r\n]+/g) : []) {
      for (const { at, value } of this.#findHidden(line)) spans.push([index + at, index + at + value.length]);
      const bare = this.#findBareValue(line);
      if (bare) spans.push([index + bare[0], index + bare[1]]);
    }
    for (const word of this.#context.bareWords) {
      const pattern = new RegExp(String.raw`(?<!\w)${RegExp.escape(word)}(?!\w)`, "g");
      for (const { index } of visible.text.matchAll(pattern)) spans.push([index, index + word.length]);
    }
    return spans.map(visible.rawSpan);
  }

  /** Finds a known value on a line that has nothing else but quotes and a comment. */
  #findBareValue(line: string): CharRange | undefined {
    const { bareLines } = this.#context;
    if (bareLines.size === 0) return undefined;
    const rest = line.replace(VALUE_LEAD, "");
    const value = bareLines.has(rest) ? rest : (rest.split(" #", 1)[0] ?? "").trimEnd().replace(/["'`]$/, "");
    const start = line.length - rest.length;
    return bareLines.has(value) ? [start, start + value.length] : undefined;
  }

  #findHidden(line: string): EnvValue[] {
    const header = DIFF_HEADER.exec(line.slice(0, MAX_PREFIX_CHARS))?.[1];
    if (header !== undefined) {
      this.#isInEnvDiff = isEnvFile(header);
      this.#reader = new DotenvReader();
      return [];
    }
    this.#isInEnvDiff &&= DIFF_LINE.test(line);
    const prefix = filePrefixOf(line);
    const isFromEnvFile = prefix !== undefined || this.#isInEnvDiff;
    if (!isFromEnvFile && !this.#reader.isInValue && !line.includes("=") && !line.includes(": ")) return [];
    const start = prefix ?? (line.startsWith("-----") ? 0 : (LINE_PREFIX.exec(line)?.[0].length ?? 0));
    const hidden = isFromEnvFile ? this.#readEnvLine(line.slice(start)) : this.#readOtherLine(line.slice(start));
    return hidden.map((entry) => ({ ...entry, at: start + entry.at }));
  }

  #readEnvLine(line: string): EnvValue[] {
    const hidden = selectRedacted(this.#reader.read(line)).filter((entry) => !this.#context.isInExampleFile(entry));
    for (const entry of hidden) this.#context.learn(entry);
    return hidden;
  }

  /** Returns the values to redact on a line that the output does not attribute to a file. */
  #readOtherLine(line: string): EnvValue[] {
    const context = this.#context;
    if (this.#reader.isInValue) {
      // The rest of a quoted value may have been left out, as `grep` and `head` do, and other text may follow.
      const hidden = selectRedacted(this.#reader.read(line));
      if (hidden.every((entry) => context.isKnown(entry) || BASE_64.test(entry.value))) return hidden;
      this.#reader = new DotenvReader();
    }
    const variable = matchVariable(line);
    if (variable === undefined) return [];
    // Other programs print `NAME: value` and `NAME = value` far more often than `.env` files hold them.
    const hides = context.mayPrintEnvFile && variable.endsWith("=");
    if (!hides && this.#suspectLines++ >= MAX_SUSPECT_LINES) return [];
    const isCode = ({ separator, value }: EnvValue): boolean => separator === "=" && CODE.test(value);
    const values = (hides ? this.#reader : new DotenvReader()).read(line);
    const hidden = selectRedacted(values).filter((entry) => !isCode(entry) && !context.isInExampleFile(entry));
    for (const entry of hidden) context.suspect(entry);
    return hides ? hidden : [];
  }
}

/**
 * A quick check. Most output has no such line, and one search of the whole text is much cheaper than testing each line.
 */
const mayHaveEnvLine = (text: string): boolean => text.includes(".env") || LINE_TO_CHECK.test(text);

/** Returns the length of the prefix, such as grep's `.env:3:`, that attributes a line to a `.env` file. */
function filePrefixOf(line: string): number | undefined {
  const match = line.includes(".env") ? FILE_PREFIX.exec(line.slice(0, MAX_PREFIX_CHARS)) : null;
  return match?.[1] && isEnvFile(match[1]) && !isRuntimeEnv(match[1]) ? match[0].length : undefined;
}

/** If the line sets a variable as `.env` files and `env` do, returns its text up to the value. */
function matchVariable(line: string): string | undefined {
  const [lead, name = "", spacedName] = VARIABLE.exec(line) ?? [];
  if (lead === undefined) return undefined;
  if (spacedName !== undefined) return mayNameSecret(spacedName) ? lead : undefined;
  return /^[A-Z][A-Z\d_]+$/.test(name) || (!/^\s/.test(lead) && mayNameSecret(name)) ? lead : undefined;
}

/** Whether a word such as `process.env` names a program's environment, and only looks like a file. */
const isRuntimeEnv = (word: string): boolean => /^(process|import\.meta|Bun|Deno|os)\.env/.test(word);

/** Whether a command's text names a `.env` file anywhere: as a path, a pattern, or inside a script. */
export function mentionsEnvFile(command: string): boolean {
  return (
    command.includes(".env") && (command.match(/[\w.-]+/g) ?? []).some((word) => isEnvFile(word) && !isRuntimeEnv(word))
  );
}
