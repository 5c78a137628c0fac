// Keeps text that cjh added for display out of files: row numbers, headers, notes and placeholders. Their format alone
// does not distinguish them from real content, so text is refused only if the conversation has shown it.

import type { Message, ResultMessage, ToolContext } from "#cjh-core";
import { countLines, isObject, oneLine, parseJson, splitAttached } from "#cjh-core/toolkit";

/** The placeholder that compaction leaves for a call. It is always refused, because no real text has this format. */
const FOLD_STUB = /\[Folded[\w ,-]*: [^\]\n]{1,4096}\.txt\]|^\[Folded\]$/gm;

/** Markers that are matched by pattern, because they may be inside a line or the model may change their numbers. */
const MARK_FORMS = [
  /\[…(?: lines \d+-\d+ | \d+ characters )?cut ?…\]/g,
  /\[… \d+ more characters[^\]\n]{0,80}\]/g,
  /\[… \d+ characters were not saved …\]|\[\d+ more lines?(?: or more)? that look like failures are cut\]/g,
  /^\[Whole: .+\.txt\]$/gm,
  /\[the (?:line|\d lines) above: \d+ times in all\]/g,
  /^\[cell(?: \d+)?: (?:code|markdown|raw)\]$/gm,
  /^\[PDF page \d+ of \d+[^\]\n]{0,80}\]$/gm,
];

/**
 * Matches a numbered row, a note in brackets, a `path#tag` header or an attached file's opening tag. Only these are
 * checked.
 */
const SUSPECT_LINE = /^(?:\+?\d{1,9}[:-].*|\[[^ \n]* .*\]|.{1,4096}#[\da-f]{4}(?: .*)?|<file name=".*">)$/gm;
const ROW = /^(\d{1,9})([:-])(.*)$/s;
/** In the results of these tools, every row number and every note in brackets is cjh's own. */
const LISTING_TOOLS = ["read_file", "grep", "ast_grep", "glob", "list_dir", "edit"];
/** A row with no letters, such as `10:30`, may match by chance, so it takes this many to count. */
const MIN_ROWS_WITHOUT_LETTERS = 3;

/** What the conversation has shown of files. */
interface Displayed {
  /** Whole lines that cjh made: rows with their numbers, headers, notes and footers. */
  lines: Set<string>;
  /** For the text of each row, the numbers that it was shown with. */
  rowNumbers: Map<string, number[]>;
  /** The numbered lines that commands have printed, as `grep -n` does. These are real text. */
  printed: Set<string>;
}

/**
 * Throws if `text`, which is about to be written, contains display text. Text already in one of `files()` is allowed.
 */
export function refuseDisplayText(text: string, context: ToolContext, files: () => string[]): void {
  const history = context.history?.() ?? [];
  let texts: string[] | undefined;
  const isInFile = (test: (fileText: string) => boolean): boolean => {
    texts ??= files();
    return texts.some(test);
  };
  const mark = findMark(text, history, (found) => isInFile((fileText) => fileText.includes(found)));
  if (mark) {
    throw new Error(
      `Refused: ${oneLine(mark, 200)} is a stub or header that cjh added for display, and must not be written. Read the real text and send that, or use edit on the part that you have seen.`,
    );
  }
  const line = findCopiedLine(text, history, (found) => isInFile((fileText) => hasLine(fileText, found)));
  if (line) throw copiedLineError(line);
}

/**
 * Throws if a new line starts with the number of the row that it replaces, as in `3:new text` for line 3. Such a row
 * matches nothing that was shown. `firstLine` is where `text` goes in `fileText`.
 */
export function refuseRowNumbers(text: string, firstLine: number, fileText: string): void {
  // A time of day and a YAML key are common at the start of a line.
  const prefixes = /^(?!\d+:(?: \S|\d\d\b|$))((?:\d{1,9}:){1,9}).*/gm;
  const depthsInFile = new Set<number>();
  let [line, counted] = [firstLine, 0];
  for (const { 0: row, 1: prefix = "", index } of text.matchAll(prefixes)) {
    for (; counted < index; counted++) if (text[counted] === "\n") line++;
    const depth = prefix.split(":").length - 1;
    if (Number.parseInt(prefix, 10) !== line || depthsInFile.has(depth)) continue;
    // The file's own lines may start with numbers.
    if (!new RegExp(`^(?:\\d+:){${depth}}`, "m").test(fileText)) throw copiedLineError(row);
    depthsInFile.add(depth);
  }
}

const hasLine = (text: string, line: string): boolean => text.startsWith(line) || text.includes(`\n${line}`);

function copiedLineError(line: string): Error {
  return new Error(
    `Refused: "${oneLine(line, 80)}" has a row number, header or note that cjh added for display. Send only the file's own text. If numbered lines are meant, make them with a command such as grep -n.`,
  );
}

function findMark(text: string, history: readonly Message[], isInFile: (part: string) => boolean): string | undefined {
  const wasShown = (form: RegExp): boolean =>
    history.some(({ type, text: shown }) => type !== "assistant" && shown.replace(/^\d+:/gm, "").search(form) >= 0);
  for (const form of [FOLD_STUB, ...MARK_FORMS]) {
    if (text.search(form) < 0 || (form !== FOLD_STUB && !wasShown(form))) continue;
    for (const [mark] of text.matchAll(form)) if (!isInFile(mark)) return mark;
  }
  return undefined;
}

function findCopiedLine(
  text: string,
  history: readonly Message[],
  isInFile: (part: string) => boolean,
): string | undefined {
  if (text.search(SUSPECT_LINE) < 0) return undefined;
  const { lines, rowNumbers, printed } = collectDisplayed(history);
  // A model that adds or removes lines renumbers the rows below them.
  const maxShift = countLines(text);
  let rowsWithoutLetters = 0;
  for (const [suspect] of text.matchAll(SUSPECT_LINE)) {
    const line = suspect.replace(/^\+/, "").trimEnd();
    const [, number, separator, rowText] = ROW.exec(line) ?? [];
    const hasLetters = rowText === undefined || /\p{L}/u.test(rowText);
    const numbers = (separator === ":" && hasLetters && rowNumbers.get(rowText ?? "")) || [];
    const isCopied = lines.has(line) || numbers.some((shown) => Math.abs(shown - Number(number)) <= maxShift);
    // A bare `3:` is a YAML key too, and a line that was shown as the text of a row is the real content of some file.
    if (!isCopied || rowText === "" || rowNumbers.has(line) || printed.has(line) || isInFile(line)) continue;
    if (hasLetters || ++rowsWithoutLetters >= MIN_ROWS_WITHOUT_LETTERS) return line;
  }
  return undefined;
}

function collectDisplayed(history: readonly Message[]): Displayed {
  const displayed: Displayed = { lines: new Set(), rowNumbers: new Map(), printed: new Set() };
  const toolsByCall = new Map<string, unknown>();
  for (const message of history) {
    if (message.type === "result") {
      const tool = `${toolsByCall.get(message.callId) ?? message.name}`;
      addResult(displayed, message, LISTING_TOOLS.includes(tool));
      if (tool === "bash")
        for (const [row] of message.text.matchAll(/^\d+[:-].*/gm)) displayed.printed.add(row.trimEnd());
    } else if (message.type === "user") {
      for (const { name } of splitAttached(message.text).files)
        displayed.lines.add(`<file name=${JSON.stringify(name)}>`);
    } else {
      for (const call of message.calls.filter(({ name }) => name === "use_tool")) {
        const args = parseJson(call.args);
        if (isObject(args)) toolsByCall.set(call.id, args.name);
      }
    }
  }
  return displayed;
}

function addResult(
  { lines, rowNumbers }: Displayed,
  { text, view, footerAt }: ResultMessage,
  isListing: boolean,
): void {
  if (view) lines.add(text.split("\n", 1)[0] ?? "");
  // In any other result, only the footer is cjh's. The rest is a program's own output.
  const annotated = isListing ? text : text.slice(footerAt ?? text.length);
  for (const line of annotated.split("\n").map((each) => each.trimEnd())) {
    const [, number, , rowText] = ROW.exec(line) ?? [];
    if (isListing && rowText !== undefined) {
      lines.add(line);
      const numbers = rowNumbers.get(rowText);
      if (numbers) numbers.push(Number(number));
      else rowNumbers.set(rowText, [Number(number)]);
    } else if (line.startsWith("[")) lines.add(line);
  }
}
