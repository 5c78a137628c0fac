// Matches `old_string` while ignoring the differences that models often introduce: whitespace and look-alike
// punctuation.

import { hunksOf } from "./diff.ts";
import { reindenter } from "./indent.ts";
import { occurrences } from "./lines.ts";
import type { Splice } from "./splice.ts";

/** A word or one other character. In scripts that put no space between words, each character stands alone. */
const TOKEN =
  /([[\p{L}\p{N}\p{M}_]--[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]]+|\.{3}|[^\s\u200B\u2060]\p{M}*)/v;
const LOOKALIKES: [RegExp, string][] = [
  [/[‘’‚‛′]/g, "'"],
  [/[“”„‟〝〞]/g, '"'],
  [/[\u2010-\u2015\u2212]/g, "-"],
  [/。/g, "."],
  [/、/g, ","],
];

/** `gaps[i]` is the white space before `tokens[i]`, and the last gap is what follows them all. */
interface Pieces {
  tokens: string[];
  gaps: string[];
}

function piecesOf(text: string): Pieces {
  const parts = text.split(TOKEN);
  return { tokens: parts.filter((_, i) => i % 2 === 1), gaps: parts.filter((_, i) => i % 2 === 0) };
}

/**
 * Normalises whitespace, Unicode forms and look-alike punctuation. In the result, each token has one space before it.
 */
function skeletonOf({ tokens, gaps }: Pieces): string {
  const plain = (token: string): string => token.normalize("NFKC").replaceAll(" ", "");
  const spaced = tokens.map((token, i) => `${gaps[i]?.includes("\n") && i > 0 ? "\n " : " "}${plain(token)}`);
  return LOOKALIKES.reduce((text, [marks, mark]) => text.replace(marks, mark), spaced.join(""));
}

/** Limits the number of matches, and where they may start. */
export interface Wanted {
  limit: number;
  startsAt?(offset: number): boolean;
}

/** Finds the places where `old` occurs, ignoring whitespace and look-alike punctuation. */
export function looseMatches(text: string, old: string, fresh: string, { limit, startsAt }: Wanted): Splice[] {
  const [file, typed] = [piecesOf(text), piecesOf(old)];
  if (typed.tokens.length === 0) return [];
  const [haystack, needle] = [`${skeletonOf(file)} `, skeletonOf(typed)];
  const matches: Splice[] = [];
  let [scanned, index, offset] = [0, 0, 0];
  for (let at = haystack.indexOf(needle); at >= 0 && matches.length < limit; at = haystack.indexOf(needle, at + 1)) {
    const skipped = occurrences(haystack.slice(scanned, at), " ");
    for (const end = index + skipped; index < end; index++) offset += `${file.gaps[index]}${file.tokens[index]}`.length;
    scanned = at;
    const found = /\s/.test(haystack.charAt(at + needle.length)) && excerpt(file, index, typed);
    if (!found) continue;
    const from = offset + `${file.gaps[index]}`.length - `${found.gaps[0]}`.length;
    if (startsAt && !startsAt(from)) continue;
    const to = from + found.gaps.join("").length + found.tokens.join("").length;
    matches.push({ from, to, text: merged(found, typed, piecesOf(fresh), text) });
  }
  return matches;
}

/**
 * Returns the file's version of `typed`, from token `index`. Returns undefined if `typed` starts or ends a line and the
 * file's text does not.
 */
function excerpt(file: Pieces, index: number, typed: Pieces): Pieces | undefined {
  const end = index + typed.tokens.length;
  const [lead = "", trail = ""] = [typed.gaps[0], typed.gaps.at(-1)];
  const [before = "", after = ""] = [file.gaps[index], file.gaps[end]];
  if (lead !== "" && lead !== " " && index > 0 && !before.includes("\n")) return undefined;
  if (trail.includes("\n") && end < file.tokens.length && !after.includes("\n")) return undefined;
  // At each edge, take as many lines of whitespace as the model typed.
  const leading = before.split("\n").slice(-1 - occurrences(lead, "\n"));
  const trailing = after.split("\n").slice(0, 1 + occurrences(trail, "\n"));
  if (!lead || (lead.startsWith("\n") && leading.length > 1)) leading[0] = "";
  if (!trail || (trail.endsWith("\n") && trailing.length > 1)) trailing[trailing.length - 1] = "";
  const gaps = [leading.join("\n"), ...file.gaps.slice(index + 1, end), trailing.join("\n")];
  return { tokens: file.tokens.slice(index, end), gaps };
}

/** Splits a gap into its line breaks and the indentation or spacing after them. */
function halves(gap = ""): [string, string] {
  const cut = gap.lastIndexOf("\n") + 1;
  return [gap.slice(0, cut), gap.slice(cut)];
}

/**
 * Applies the change from `old` to `replacement` to `found`. What the model did not change keeps the file's formatting.
 */
function merged(found: Pieces, old: Pieces, fresh: Pieces, fileText: string): string {
  if (fresh.tokens.length === 0) return fresh.gaps.join("");
  const origins = originsOf(old.tokens, fresh.tokens);
  const indents = old.gaps.slice(0, -1).flatMap((gap, i): [string, string][] => {
    const startsLine = gap.includes("\n") || (i === 0 && gap !== "" && gap !== " ");
    return startsLine ? [[halves(gap)[1], halves(found.gaps[i])[1]]] : [];
  });
  const typedIndents = fresh.gaps
    .slice(0, -1)
    .filter((gap) => gap.includes("\n"))
    .map((gap) => halves(gap)[1]);
  const reindent = reindenter(indents, typedIndents, fileText);
  const last = fresh.tokens.length;

  const gapAt = (gap: string, i: number): string => {
    // Find the old gaps that may correspond to this one: the same edge, or else the gaps next to the tokens that were
    // kept.
    const edge = i === 0 ? 0 : i === last ? old.tokens.length : undefined;
    const inner = (at: number): boolean => at > 0 && at < old.tokens.length;
    const twins = edge === undefined ? [(origins[i - 1] ?? -1) + 1, origins[i] ?? 0].filter(inner) : [edge];
    const [breaks, space] = halves(gap);
    const alike = twins.filter((at) => old.gaps[at]?.includes("\n") === (breaks !== ""));
    if (edge !== undefined && old.gaps[edge] === gap) return found.gaps[edge] ?? gap;
    const sameBreaks = alike.find((at) => at === twins[0] && halves(old.gaps[at])[0] === breaks);
    const sameSpace = alike.findLast((at) => halves(old.gaps[at])[1] === space);
    const isIndent = i === last ? breaks !== "" && space !== "" : breaks !== "" || (i === 0 && old.gaps[0] !== "");
    return (
      (sameBreaks === undefined || edge !== undefined ? breaks : halves(found.gaps[sameBreaks])[0]) +
      (sameSpace !== undefined ? halves(found.gaps[sameSpace])[1] : isIndent ? reindent(space) : space)
    );
  };
  return fresh.gaps.map((gap, i) => gapAt(gap, i) + (found.tokens[origins[i] ?? -1] ?? fresh.tokens[i] ?? "")).join("");
}

/** Returns, for each token of `replacement`, its index in `old`, or undefined if it is new. */
function originsOf(old: string[], fresh: string[]): (number | undefined)[] {
  const origins: (number | undefined)[] = [];
  let from = 0;
  for (const hunk of [...hunksOf(old, fresh), { from: old.length, removed: 0, added: 0 }]) {
    while (from < hunk.from) origins.push(from++);
    origins.length += hunk.added;
    from += hunk.removed;
  }
  return origins;
}
