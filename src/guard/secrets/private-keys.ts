import { basename } from "node:path";
import { readSmallFile } from "../git-folders.ts";
import type { CharRange } from "./spans.ts";

const MARKER = /-----(BEGIN|END) (?:[A-Z\d]{1,12} )?PRIVATE KEY(?: BLOCK)?-----/g;
/**
 * Matches a run of base64. It also matches an escaped newline, as in JSON, so that the `n` does not join the next run.
 */
const RUN = /\\[nr]|[A-Za-z\d+/]+={0,2}/g;
const LINE_END = /^["'`,+ \t\\]*(\r|\n|\\[nr]|-----)/;
const MIN_LINE_CHARS = 40;
/**
 * The longest gap between two lines of a key. It may hold quotes, indentation, grep's prefix, or encryption headers.
 */
const MAX_GAP_CHARS = 300;
const MAX_KEY_CHARS = 32_000;

/** More than half of base64 text is capitals and digits. A path or a name has far fewer. */
const isKeyLine = (run: string): boolean =>
  run.length >= MIN_LINE_CHARS && /[a-z]/.test(run) && run.replace(/[^A-Z\d]/g, "").length * 4 >= run.length;

function runsIn(text: string, from: number, to: number): { at: number; run: string }[] {
  return [...text.slice(from, to).matchAll(RUN)].flatMap(({ index, 0: run }) => {
    // The `+` of a diff's added line is not part of the key.
    const sign = run.startsWith("+") ? 1 : 0;
    return run.startsWith("\\") ? [] : { at: from + index + sign, run: run.slice(sign) };
  });
}

function findBodyAfter(text: string, from: number): CharRange[] {
  const dashes = text.indexOf("-----", from);
  const spans: CharRange[] = [];
  let reached = from;
  for (const { at, run } of runsIn(text, from, Math.min(dashes < 0 ? text.length : dashes, from + MAX_KEY_CHARS))) {
    if (at - reached > MAX_GAP_CHARS) break;
    const to = at + run.length;
    const isLast = (): boolean =>
      spans.length > 0 && run.length >= 3 && LINE_END.test(text.slice(to, to + 16)) && isNextLine(reached, at);
    if (isKeyLine(run)) reached = to;
    else if (!isLast()) continue;
    spans.push([at, to]);
  }
  return spans;

  function isNextLine(end: number, start: number): boolean {
    const gap = text.slice(end, start);
    return /^ \+?$/.test(gap) || (gap.match(/(\\n)?[^\n\\]*\n|\\n/g)?.length === 1 && /(^|[\s:>"'`+-]|\\n)$/.test(gap));
  }
}

/** Finds the key's lines before `end`, for a page or a diff that begins in the middle of a key. */
function findBodyBefore(text: string, limit: number, end: number): CharRange[] {
  let start = end;
  for (const { at, run } of runsIn(text, Math.max(limit, end - MAX_KEY_CHARS), end).reverse()) {
    if (start - (at + run.length) > MAX_GAP_CHARS) break;
    if (isKeyLine(run)) start = at;
  }
  if (start < end) return findBodyAfter(text, start);
  const from = Math.max(limit, end - 2 * MIN_LINE_CHARS);
  const last = /(?<=[\n:]|\n[ +-])([A-Za-z\d+/]{2,}={0,2})\r?\n[\d: +-]*$/.exec(text.slice(from, end));
  return last?.[1] ? [[from + last.index, from + last.index + last[1].length]] : [];
}

/** Returns a span for each line of each private key's body. The markers, quotes and line numbers stay visible. */
export function findPrivateKeySpans(text: string): CharRange[] {
  if (!text.includes("PRIVATE KEY")) return [];
  let last = { end: 0, kind: "END" };
  return [...text.matchAll(MARKER)].flatMap(({ index, 0: marker, 1: kind = "" }) => {
    const before = last;
    last = { end: index + marker.length, kind };
    if (kind === "BEGIN") return findBodyAfter(text, last.end);
    return before.kind === "BEGIN" ? [] : findBodyBefore(text, before.end, index);
  });
}

/** If `text` ends in the middle of a private key, returns the index at which that key starts. */
export function findUnfinishedKey(text: string): number | undefined {
  if (!text.includes("PRIVATE KEY")) return undefined;
  const marker = [...text.matchAll(MARKER)].at(-1);
  if (marker?.[1] !== "BEGIN" || text.length - marker.index > MAX_KEY_CHARS) return undefined;
  const from = marker.index + marker[0].length;
  const reached = findBodyAfter(text, from).at(-1)?.[1] ?? from;
  return text.length - reached <= 2 * MAX_GAP_CHARS && !/-----.*-----/.test(text.slice(from))
    ? marker.index
    : undefined;
}

/** Finds the known `lines` of private keys in `text`, even without a BEGIN or END marker nearby. */
export function findKnownKeyLines(text: string, lines: ReadonlySet<string>): CharRange[] {
  if (lines.size === 0) return [];
  return [...text.matchAll(/[A-Za-z\d+/]{39,}={0,2}/g)].flatMap(({ index, 0: run }): CharRange[] => {
    const skipped = [0, 1, 2].find((count) => lines.has(run.slice(count)));
    return skipped === undefined ? [] : [[index + skipped, index + run.length]];
  });
}

export const mayBeKeyFile = (path: string): boolean =>
  /^id_(rsa|dsa|ecdsa|ed25519)[\w-]*$|\.(pem|key|p8)$/i.test(basename(path));

/** Checks the content as well as the name, because certificates and public keys have the same kind of name. */
export const isKeyFile = (path: string): boolean => mayBeKeyFile(path) && readSmallFile(path).search(MARKER) >= 0;

/** Whether the file stores keys in a format that the redactor cannot recognise. */
export const isKeyStore = (path: string): boolean => /\.(p12|pfx|jks|keystore|ppk)$/i.test(path);
