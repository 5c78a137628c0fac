const MAX_NAME = 64;
const MAX_PREFIX = 32;
const HASH_CHARS = 6;

/** FNV-1a: the same in every run, so a resumed session's names still hold. */
function hashOf(text: string): string {
  let hash = 0x811c9dc5;
  for (const char of text) hash = Math.imul(hash ^ (char.codePointAt(0) ?? 0), 0x01000193);
  return (hash >>> 0).toString(36).padStart(HASH_CHARS, "0").slice(-HASH_CHARS);
}

const hasNonAscii = (text: string): boolean => /[^ -~]/.test(text);

/** What a server's tools start with. It has no `_` at an end and no `__`, which leaves `prefix__` to that server alone. */
export function prefixOf(server: string): string {
  const plain = server.replace(/[^a-z\d-]+/gi, "_").replace(/^[_-]+|[_-]+$/g, "");
  if (plain && plain.length <= MAX_PREFIX && !hasNonAscii(server)) return plain;
  return `${plain.slice(0, MAX_PREFIX - HASH_CHARS - 1) || "mcp"}-${hashOf(server)}`;
}

export function plainName(prefix: string, tool: string): string {
  return `${prefix}_${tool.replace(/[^\w-]+/g, "_")}`;
}

/**
 * The tools by names that every provider accepts. One whose name `isTaken` gets a second underscore, and one that is
 * too long, not ASCII or like another ends in a hash. The order of the list changes nothing.
 */
export function byName<T extends { name: string }>(
  prefix: string,
  tools: readonly T[],
  isTaken: (name: string) => boolean,
): Map<string, T> {
  const avoidTaken = (name: string): string => (isTaken(name) ? `${prefix}_${name.slice(prefix.length)}` : name);
  const rank = ({ name }: T): string => `${avoidTaken(plainName(prefix, name)) === `${prefix}_${name}` ? 0 : 1}${name}`;
  const unique = [...new Map(tools.map((tool) => [rank(tool), tool]))];
  const named = new Map<string, T>();
  for (const [, tool] of unique.sort(([one], [other]) => (one < other ? -1 : 1))) {
    const plain = avoidTaken(plainName(prefix, tool.name));
    const fits = plain.length <= MAX_NAME && !hasNonAscii(tool.name) && !named.has(plain);
    named.set(fits ? plain : avoidTaken(`${plain.slice(0, MAX_NAME - HASH_CHARS - 2)}_${hashOf(tool.name)}`), tool);
  }
  return named;
}
