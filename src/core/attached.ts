import { parseJson } from "./json.ts";

// Attached files follow a message's text, each after a blank line: a text file whole, and any other as a label.

const OPENING = /^<file name=(".*")>$/s;
const CLOSING = "</file>";
const LABEL = /^\[(.*): (?:a PDF|an image of \d+×\d+(?:, scaled down)?)\]$/;

export interface Joined {
  name: string;
  /** An image or a PDF has none. */
  text?: string;
}

export function fileBlock(name: string, text: string): string {
  return `<file name=${JSON.stringify(name)}>\n${text.trimEnd()}\n${CLOSING}`;
}

/** For showing a message as it was written. What cannot be told apart stays in `typed`. */
export function splitAttached(message: string): { typed: string; files: Joined[] } {
  if (!message.endsWith(CLOSING) && !message.endsWith("]")) return { typed: message, files: [] };
  const lines = message.split("\n");
  const files: Joined[] = [];
  for (let last = findLastFile(lines); last && !lines[last.at - 1]; last = findLastFile(lines)) {
    files.push(last.file);
    lines.length = Math.max(0, last.at - 1);
  }
  return { typed: lines.join("\n"), files: files.reverse() };
}

/** What was typed, or else the files' names. */
export function wordsIn(message: string): string {
  const { typed, files } = splitAttached(message);
  return typed.trim() ? typed : files.map(({ name }) => name).join(", ");
}

function findLastFile(lines: string[]): { at: number; file: Joined } | undefined {
  const end = lines.length - 1;
  const [, labelled] = LABEL.exec(lines[end] ?? "") ?? [];
  if (labelled !== undefined) return { at: end, file: { name: labelled } };
  // A file may itself hold such blocks.
  for (let [at, depth] = [end - 1, lines[end] === CLOSING ? 1 : 0]; at >= 0 && depth > 0; at--) {
    const [, quoted] = OPENING.exec(lines[at] ?? "") ?? [];
    const name = quoted && parseJson(quoted);
    if (lines[at] === CLOSING) depth++;
    else if (typeof name === "string" && --depth === 0)
      return { at, file: { name, text: lines.slice(at + 1, end).join("\n") } };
  }
  return undefined;
}
