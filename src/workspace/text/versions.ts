// Tracks the versions of files that the model has seen. Each version has a tag, a few digits of its hash, shown as
// `path#tag`.

import type { JsonObject } from "#cjh-core";
import { isObject } from "#cjh-core/toolkit";
import type { Span, Target } from "./target.ts";

const MAX_KEPT_CHARS = 8_000_000;
const MAX_KEPT_VERSIONS = 500;
const TAG_DIGITS = 4;

/** What the session's log holds about a file. */
interface FileRecord {
  /** The hash of the version that the model last read or wrote. */
  known?: string;
  /** The lines of that version that the model was shown, unless it was shown all. */
  shown?: Span[];
  /** The encoding that the model chose, and the hash of the last version that it was used for. */
  chosen?: { encoding: string; hash: string };
}

export interface Version {
  hash: string;
  /** The text with LF line endings. It is absent for a file that was streamed. */
  text?: string;
  /** The encoding's name, if the model had to specify it. */
  chosen?: string;
}

const recordKey = ({ path }: Target): string => `file:${path}`;
const tagKey = ({ path }: Target, tag: string): string => `tag:${path}#${tag}`;

export function hashOf(chunks: Iterable<Uint8Array | string>): string {
  const hasher = new Bun.CryptoHasher("sha256");
  for (const chunk of chunks) hasher.update(chunk);
  return hasher.digest("hex").slice(0, 24);
}

export function recordOf(target: Target): FileRecord {
  const record = target.context.state(recordKey(target));
  return isObject(record) ? record : {};
}

/** Returns the hash of the version that `tag` was issued for. */
export function hashTagged(target: Target, tag: string): string | undefined {
  return target.context.state(tagKey(target, tag)) as string | undefined;
}

/** Picks the first digits of the hash, or later ones if those already name another version. A tag is never reused. */
function tagFor(target: Target, hash: string): string {
  const tags = Array.from({ length: hash.length - TAG_DIGITS + 1 }, (_, at) => hash.slice(at, at + TAG_DIGITS));
  return tags.find((tag) => (hashTagged(target, tag) ?? hash) === hash) ?? hash;
}

function keep(texts: Map<string, string>, hash: string, text: string): void {
  texts.delete(hash);
  if (text.length > MAX_KEPT_CHARS) return;
  texts.set(hash, text);
  let chars = texts.values().reduce((sum, kept) => sum + kept.length, 0);
  for (const [oldest, { length }] of texts) {
    if (chars <= MAX_KEPT_CHARS && texts.size <= MAX_KEPT_VERSIONS) return;
    texts.delete(oldest);
    chars -= length;
  }
}

/**
 * Records a version, and returns its `path#tag` label and the session state to store. `known` says whether the model
 * has seen this version. `shown` gives the lines that it saw, if it did not see all.
 */
export function announce(
  target: Target,
  version: Version,
  known: boolean,
  shown?: Span[],
): { label: string; state: JsonObject } {
  const { hash, text, chosen } = version;
  if (text !== undefined) keep(target.texts, hash, text);
  const tag = tagFor(target, hash);
  const record = {
    known: known ? hash : recordOf(target).known,
    shown: known ? shown : recordOf(target).shown,
    chosen: chosen ? { encoding: chosen, hash } : undefined,
  } satisfies FileRecord;
  return { label: `${target.name}#${tag}`, state: { [recordKey(target)]: record, [tagKey(target, tag)]: hash } };
}
