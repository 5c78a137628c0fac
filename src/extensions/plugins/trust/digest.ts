import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Node, parseTree } from "jsonc-parser";
import { CjhError } from "#cjh-core";
import { bareKey } from "../../../config/spelling.ts";
import type { Plugin } from "../manifest.ts";
import { compareBytes, isJunkFile, listPluginFiles } from "./files.ts";
import { TREE_CHECKSUM_PREFIX } from "./publishers.ts";

/** What a file's bytes count as. Undefined leaves it out. */
type ContentFilter = (bytes: Buffer, path: string) => Buffer | undefined;

/**
 * Over every file's path and bytes, each after its length. The manifest counts by what it says, and as it was read,
 * since that is what gets used.
 */
export async function treeDigest(
  { folder, manifest }: Plugin,
  filter: ContentFilter = (bytes) => bytes,
): Promise<string> {
  const hasher = new Bun.CryptoHasher("sha256");
  for (const path of listPluginFiles(folder).keys()) {
    const content =
      path === manifest.name
        ? Buffer.from(canonicalJson(parseTree(manifest.text, [], { allowTrailingComma: true }), true))
        : filter(Buffer.from(await Bun.file(join(folder, path)).arrayBuffer()), path);
    if (content) hasher.update(`${Buffer.byteLength(path)}:${path}${content.length}:`).update(content);
  }
  return hasher.digest("hex");
}

/** Over the names and bytes of the top-level files but the manifest. */
export async function plainDigest(
  { folder, manifest }: Plugin,
  filter: ContentFilter = (bytes) => bytes,
): Promise<string> {
  const hasher = new Bun.CryptoHasher("sha256");
  for (const name of readdirSync(folder).sort(compareBytes)) {
    const path = join(folder, name);
    if (name === manifest.name || !statSync(path, { throwIfNoEntry: false })?.isFile()) continue;
    const content = filter(Buffer.from(await Bun.file(path).arrayBuffer()), name);
    if (content) hasher.update(name).update(content);
  }
  return hasher.digest("hex");
}

/** The key as a manifest may spell it. One that starts with `_` is a comment. */
export const isSpellingOf = (typed: string, key: string): boolean => !typed.startsWith("_") && bareKey(typed) === key;

/** From the syntax tree, as an object would hide a key that is repeated or named `__proto__`. */
function canonicalJson(node: Node | undefined, isTop = false): string {
  const children = node?.children ?? [];
  if (node?.type === "array") return `[${children.map((child) => canonicalJson(child)).join(",")}]`;
  if (node?.type !== "object") return node?.type === "number" ? `${node.value}` : JSON.stringify(node?.value ?? null);
  const entries = new Map<string, string>();
  for (const [name, value] of children.map((property) => property.children ?? [])) {
    const key = `${name?.value}`;
    if (entries.has(key) || key === "__proto__")
      throw new CjhError("usage", `Its plugin.json has ${key}${entries.has(key) ? " twice" : ""}, which is ambiguous.`);
    entries.set(key, canonicalJson(value));
  }
  const signed = [...entries.keys()].filter(
    (key) => !(isTop && (isSpellingOf(key, "checksum") || isSpellingOf(key, "signature"))),
  );
  return `{${signed.sort(compareBytes).map((key) => `${JSON.stringify(key)}:${entries.get(key)}`)}}`;
}

const replaceInText =
  (from: RegExp, to: string): ContentFilter =>
  (bytes) =>
    bytes.includes(0) ? bytes : Buffer.from(bytes.toString("latin1").replace(from, to), "latin1");

const ACCIDENTAL_CHANGES: [ContentFilter, string][] = [
  [replaceInText(/\r\n/g, "\n"), "Its line endings have become CRLF, as git's autocrlf or an editor makes them."],
  [
    replaceInText(/\r?\n/g, "\r\n"),
    "It was signed with CRLF line endings, and they have become LF, as git's autocrlf makes them.",
  ],
  [replaceInText(/^\xef\xbb\xbf/, ""), "An editor has added a byte-order mark."],
];

/** Why the files do not give `checksum`: an accident is named once undoing it is seen to restore them. */
export async function explainChecksumMismatch(plugin: Plugin, checksum: string): Promise<string> {
  const digestOf = checksum.startsWith(TREE_CHECKSUM_PREFIX) ? treeDigest : plainDigest;
  const junkFiles = new Set<string>();
  const matches = async (filter: ContentFilter): Promise<boolean> =>
    checksum.replace(TREE_CHECKSUM_PREFIX, "") ===
    (await digestOf(plugin, (bytes, path) => (isJunkFile(path) ? void junkFiles.add(path) : filter(bytes, path))));
  if (await matches((bytes) => bytes))
    return `The system or an editor has added ${[...junkFiles].slice(0, 5).join(", ")}. Delete that.`;
  const advice = "Install it again with cjh install, or have its publisher sign it again.";
  for (const [filter, cause] of ACCIDENTAL_CHANGES) if (await matches(filter)) return `${cause} ${advice}`;
  return `A file was changed, added or left out, perhaps one that git ignores. ${advice}`;
}
