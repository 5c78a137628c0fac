// This folder implements the file tools. `read.ts` reads a file. `replace.ts`, `hashline.ts` and `write.ts` each turn a
// tool's arguments into splices. This file checks those splices, applies them and describes the result. `versions.ts`
// tracks which version of each file the model has seen.

import type { Stats } from "node:fs";
import type { Diff, JsonObject, ToolOutput } from "#cjh-core";
import { clip, countLines, messageOf, plural } from "#cjh-core/toolkit";
import { isReadOnly, replace } from "./atomic.ts";
import { refuseCutLine } from "./cut-lines.ts";
import { diffOf, findChangedLines } from "./diff.ts";
import { codeOf, hasBytes } from "./disk.ts";
import { refuseDisplayText, refuseRowNumbers } from "./display-text.ts";
import { refuseElision } from "./elision.ts";
import type { TextFile } from "./file.ts";
import { occurrences, spanOf } from "./lines.ts";
import { indentStart } from "./margin.ts";
import { asShown, CELL_HEADER, findJsonError, isNotebook } from "./notebook.ts";
import { refuseBrokenNotebook, storeCells } from "./notebook-edit.ts";
import { shownAfter } from "./shown.ts";
import { type Splice, spliced } from "./splice.ts";
import type { Target } from "./target.ts";
import { announce, recordOf } from "./versions.ts";

const CAUSES: Record<string, string | undefined> = {
  ENOSPC: "the disk is full",
  EDQUOT: "the disk is full",
  EACCES: "there is no permission to write there",
};

const MAX_ERRORS_SHOWN = 3;
/** If a file loses this many lines, the result gives its old and new length. */
const NOTABLE_LINES_LOST = 20;

/** A change to a file that is planned but not yet applied. */
export interface Change {
  /** It is absent if the change will be refused. */
  diff?: Diff;
  apply(): Promise<ToolOutput>;
}

export function refuseReadOnly({ path, name }: Target, stats: Stats): void {
  if (isReadOnly(path, stats)) throw new Error(`${name} is read-only, so it was not changed.`);
}

/** Runs `write` unless the call was cancelled, and turns a failure into a message for the model. */
export function saving({ name, context }: Target, write: () => void): void {
  context.signal.throwIfAborted();
  try {
    write();
  } catch (error) {
    const cause = CAUSES[codeOf(error)] ?? messageOf(error);
    throw new Error(`${name} was not changed: ${cause}.`);
  }
}

interface Manner {
  /** Text to append to the first line of the result. */
  remark?: string;
  /** Whether the model supplied the file's entire new text. */
  whole?: boolean;
  /** Session state to store with the result. */
  state?: JsonObject;
}

/**
 * Throws if the new text contains something that cjh added for display, or a placeholder for text that the model
 * omitted.
 */
export function refuseCopiedText(target: Target, fileText: string, splices: Splice[]): void {
  const written = [...new Set(splices.map(({ text }) => text))].join("\n");
  // In a notebook, the headers of cells are taken out again before the text is stored.
  const stored = isNotebook(target.path) ? written.replace(new RegExp(CELL_HEADER, "gm"), "") : written;
  refuseDisplayText(stored, target.context, () => [fileText]);
  const wasRead = fileText !== "" && recordOf(target).known !== undefined;
  let [line, counted] = [1, 0];
  for (const { from, to, text } of splices) {
    refuseElision(fileText.slice(from, to), text);
    // An edit may stop where a read truncated the line, because the rest of the line stays in the file.
    const endsLine = to === fileText.length || fileText[to] === "\n";
    refuseCutLine(endsLine ? text : text.slice(0, text.lastIndexOf("\n") + 1), target.context);
    if (!wasRead || !/^\d+:/m.test(text)) continue;
    line += occurrences(fileText.slice(counted, from), "\n");
    counted = from;
    // Text inserted into the middle of a line cannot start with a row number.
    refuseRowNumbers(indentStart(fileText, from) === undefined ? ` ${text}` : text, line, fileText);
  }
}

export function planSplices(target: Target, before: TextFile, splices: Splice[], manner: Manner = {}): Change {
  refuseCopiedText(target, before.text, splices);
  const after = applySplices(target, before, splices);
  const diff = diffOf(target.name, before.text, after.text);
  return {
    diff,
    async apply() {
      if (after.hash === before.hash) return answer(target, before, after);
      saving(target, () => {
        if (!hasBytes(target.path, before.bytes)) {
          throw new Error("another program is writing to it. Try again");
        }
        replace(target.path, before.bytes, after.bytes);
      });
      return { ...(await answer(target, before, after, manner)), diff };
    },
  };
}

function applySplices({ path, name }: Target, before: TextFile, splices: Splice[]): TextFile {
  if (!before.notebook) {
    const after = spliced(before, splices);
    if (isNotebook(path)) refuseBrokenNotebook(name, before.text, after.text);
    return after;
  }
  const { json, cells } = before.notebook;
  const pieces = splices.map(({ from, text }, index) => before.text.slice(splices[index - 1]?.to ?? 0, from) + text);
  const text = storeCells(json.text, cells, pieces.join("") + before.text.slice(splices.at(-1)?.to ?? 0));
  return asShown(path, spliced(json, [{ from: 0, to: json.text.length, text }]));
}

/**
 * Builds an edit's result: one line with the file's new tag, followed by any syntax errors that the edit introduced.
 */
export async function answer(
  target: Target,
  before: TextFile | undefined,
  after: TextFile,
  { remark = "", whole, state: more }: Manner = {},
): Promise<ToolOutput> {
  const { known, shown } = recordOf(target);
  const [old, now] = [before && asShown(target.path, before), asShown(target.path, after)];
  const stillShown = shown && old && !whole ? shownAfter(shown, old.text, now.text) : undefined;
  const { label, state } = announce(target, now, !old || known === old.hash, stillShown);
  const summary = before ? summaryOf(before.text, after.text) : `created, ${plural(countLines(after.text), "line")}`;
  // The change has been applied, so an error here must not make the call look as if it had failed.
  const errors = await newSyntaxErrors(target.path, before?.text ?? "", after.text).catch((error) => [
    `Syntax was not checked: ${messageOf(error)}`,
  ]);
  const jsonError = isNotebook(target.path) && !now.notebook && now.text !== "" && findJsonError(now.text);
  if (jsonError) errors.push(`The notebook is still not valid: ${jsonError}`);
  return {
    content: [`${label} ${summary}${remark}`, ...errors].join("\n"),
    state: { ...state, ...more },
    view: { path: target.name, lines: whole || !before ? [1, countLines(now.text)] : undefined },
  };
}

function summaryOf(before: string, after: string): string {
  if (before === after) return "unchanged: it already has this text, and its line ends are kept";
  const { above, start, newText, removed, added } = findChangedLines(before, after);
  const what = added
    ? `${removed ? "edited" : "added"} ${spanOf(above + 1, above + added)}`
    : `deleted ${spanOf(above + 1, above + removed)}`;
  const shifts = added !== removed && start + newText.length < after.length;
  const shift = shifts ? `; later lines ${added > removed ? "+" : ""}${added - removed}` : "";
  const shrinks = removed - added >= NOTABLE_LINES_LOST;
  return what + shift + (shrinks ? `; ${countLines(before)} lines became ${countLines(after)}` : "");
}

async function newSyntaxErrors(path: string, before: string, after: string): Promise<string[]> {
  if (before === after) return [];
  const { syntaxErrorsOf } = await import("../syntax/index.ts");
  const errors = await syntaxErrorsOf(path, after);
  if (errors.length === 0) return [];
  // Report only new errors. An old error outside the changed lines moves with its line, and each old error inside them
  // cancels one new error there.
  const { above, removed, added } = findChangedLines(before, after);
  const placeOf = (line: number, changed: number): string =>
    line <= above ? `${line}` : line > above + changed ? `+${line - above - changed}` : "changed";
  const old = (await syntaxErrorsOf(path, before)).map(({ line, text }) => ({ text, place: placeOf(line, removed) }));
  const excused = (matches: (error: (typeof old)[number]) => boolean): boolean => {
    const index = old.findIndex(matches);
    return index >= 0 && old.splice(index, 1).length > 0;
  };
  return errors
    .filter(({ line, text }) => !excused((error) => error.text === text && error.place === placeOf(line, added)))
    .filter(({ line }) => !excused((error) => error.place === placeOf(line, added)))
    .slice(0, MAX_ERRORS_SHOWN)
    .map(({ line, text }) => `Syntax error at line ${line}: ${clip(text, 160)}`);
}
