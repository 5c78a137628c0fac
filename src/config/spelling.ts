import { closest, distance } from "fastest-levenshtein";

const MAX_LISTED = 12;

/** `compactKeep`, `Compact-Keep` and `compact_keep` are one key. */
export function bareKey(key: string): string {
  return key.toLowerCase().replace(/[\s_-]/g, "");
}

export function hintFor(typed: string, known: string[]): string {
  const nearest = known.find((name) => bareKey(name).startsWith(bareKey(typed))) ?? closest(typed, known);
  const isFar = !nearest.startsWith(typed) && distance(typed, nearest) > typed.length / 2;
  return isFar && known.length <= MAX_LISTED ? `There are: ${known.join(", ")}.` : `The nearest is ${nearest}.`;
}
