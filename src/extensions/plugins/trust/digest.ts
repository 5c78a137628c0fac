import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Node, parseTree } from "jsonc-parser";
import { CjhError } from "#cjh-core";
import { bareKey } from "../../../config/spelling.ts";
import type { Plugin } from "../manifest.ts";
import { byBytes, filesIn, isLitter } from "./files.ts";
import { TREE } from "./publishers.ts";

/** What a file's bytes count as. Undefined leaves it out. */
type Reading = (bytes: Buffer, path: string) => Buffer | undefined;

/**
 * Over every file's path and bytes, each after its length. The manifest counts by what it says, and as it was read,
 * since that is what gets used.
 */
export async function treeDigest({ folder, manifest }: Plugin, read: Reading = (bytes) => bytes): Promise<string> {
  const hasher = new Bun.CryptoHasher("sha256");
  for (const path of filesIn(folder).keys()) {
    const content =
      path === manifest.name
        ? Buffer.from(canonical(parseTree(manifest.text, [], { allowTrailingComma: true }), true))
        : read(Buffer.from(await Bun.file(join(folder, path)).arrayBuffer()), path);
    if (content) hasher.update(`${Buffer.byteLength(path)}:${path}${content.length}:`).update(content);
  }
  return hasher.digest("hex");
}

/** Over the names and bytes of the top-level files but the manifest. */
export async function plainDigest({ folder, manifest }: Plugin, read: Reading = (bytes) => bytes): Promise<string> {
  const hasher = new Bun.CryptoHasher("sha256");
  for (const name of readdirSync(folder).sort(byBytes)) {
    const path = join(folder, name);
    if (name === manifest.name || !statSync(path, { throwIfNoEntry: false })?.isFile()) continue;
    const content = read(Buffer.from(await Bun.file(path).arrayBuffer()), name);
    if (content) hasher.update(name).update(content);
  }
  return hasher.digest("hex");
}

/** The key as a manifest may spell it. One that starts with `_` is a comment. */
export const spells = (typed: string, key: string): boolean => !typed.startsWith("_") && bareKey(typed) === key;

/** From the syntax tree, as an object would hide a key that is repeated or named `__proto__`. */
function canonical(node: Node | undefined, isTop = false): string {
  const children = node?.children ?? [];
  if (node?.type === "array") return `[${children.map((child) => canonical(child)).join(",")}]`;
  if (node?.type !== "object") return node?.type === "number" ? `${node.value}` : JSON.stringify(node?.value ?? null);
  const entries = new Map<string, string>();
  for (const [name, value] of children.map((property) => property.children ?? [])) {
    const key = `${name?.value}`;
    if (entries.has(key) || key === "__proto__")
      throw new CjhError("usage", `Its plugin.json has ${key}${entries.has(key) ? " twice" : ""}, which is ambiguous.`);
    entries.set(key, canonical(value));
  }
  const signed = [...entries.keys()].filter((key) => !(isTop && (spells(key, "checksum") || spells(key, "signature"))));
  return `{${signed.sort(byBytes).map((key) => `${JSON.stringify(key)}:${entries.get(key)}`)}}`;
}

const inText =
  (from: RegExp, to: string): Reading =>
  (bytes) =>
    bytes.includes(0) ? bytes : Buffer.from(bytes.toString("latin1").replace(from, to), "latin1");

const ACCIDENTS: [Reading, string][] = [
  [inText(/\r\n/g, "\n"), "Its line endings have become CRLF, as git's autocrlf or an editor makes them."],
  [
    inText(/\r?\n/g, "\r\n"),
    "It was signed with CRLF line endings, and they have become LF, as git's autocrlf makes them.",
  ],
  [inText(/^\xef\xbb\xbf/, ""), "An editor has added a byte-order mark."],
];

/** Why the files do not give `checksum`: an accident is named once undoing it is seen to restore them. */
export async function causeOfMismatch(plugin: Plugin, checksum: string): Promise<string> {
  const digestOf = checksum.startsWith(TREE) ? treeDigest : plainDigest;
  const litter = new Set<string>();
  const matches = async (read: Reading): Promise<boolean> =>
    checksum.replace(TREE, "") ===
    (await digestOf(plugin, (bytes, path) => (isLitter(path) ? void litter.add(path) : read(bytes, path))));
  if (await matches((bytes) => bytes))
    return `The system or an editor has added ${[...litter].slice(0, 5).join(", ")}. Delete that.`;
  const mend = "Install it again with cjh install, or have its publisher sign it again.";
  for (const [read, cause] of ACCIDENTS) if (await matches(read)) return `${cause} ${mend}`;
  return `A file was changed, added or left out, perhaps one that git ignores. ${mend}`;
}
