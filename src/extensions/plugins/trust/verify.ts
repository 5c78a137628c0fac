import { join, relative, sep } from "node:path";
import { CjhError } from "#cjh-core";
import { readText } from "../../../config/json-file.ts";
import type { Config } from "../../../config/load.ts";
import { type ProjectFiles, projectFiles } from "../../../config/project.ts";
import { isWithin } from "../../../workspace/paths.ts";
import { type Plugin, readPlugin } from "../manifest.ts";
import { causeOfMismatch, plainDigest, treeDigest } from "./digest.ts";
import { filesIn } from "./files.ts";
import { checkClaims, claimedSigner, TREE } from "./publishers.ts";
import { afresh, remembering } from "./signatures.ts";

/** Within one tick of a file system's clock, a second change may leave the same times. */
const SETTLED_MS = 2000;

/** The stamp of each plugin's files when they last verified. */
const verified = new WeakMap<Plugin, string>();

function refuse(problem: string): never {
  throw new CjhError("usage", problem);
}

/** Throws if it fails its own checksum or signature. Resolves to the key that has signed all of it, if one has. */
export async function signerOf(plugin: Plugin, verifies = afresh): Promise<string | undefined> {
  const [checksum, signature, key = ""] = [plugin.checksum, plugin.signature, plugin.pubkey].map((hex) =>
    hex?.trim().toLowerCase(),
  );
  if (checksum === undefined)
    return signature === undefined ? undefined : refuse("It has a signature, and no checksum.");
  const claimed = checksum.replace(TREE, "");
  if (!/^[\da-f]{64}$/.test(claimed)) refuse(`Its checksum is not 64 hex digits, alone or after ${TREE}`);
  const digest = await (checksum.startsWith(TREE) ? treeDigest : plainDigest)(plugin);
  if (digest !== claimed) refuse(`Its files do not match its checksum. ${await causeOfMismatch(plugin, checksum)}`);
  if (signature !== undefined && !(await verifies(digest, signature, key)))
    refuse("Its signature does not verify. Install it again, or have its publisher sign it again.");
  return claimedSigner(plugin);
}

/** Throws unless it may run for this user, as its files and the trusted keys are at this moment. */
export async function checkPlugin(plugin: Plugin, config: Config): Promise<void> {
  const { folder, manifest, checksum } = plugin;
  checkClaims(plugin, config);
  if (config.project && isWithin(join(config.project.folder, ".cjh"), folder)) checkTrusted(plugin, config.project);
  const isEdited = (await readText(join(folder, manifest.name))) !== manifest.text;
  if (isEdited && (checksum || (await readPlugin(folder, () => {})).checksum))
    refuse("It has changed since this session began. A new session verifies and loads it again.");
  const stamp = claimedSigner(plugin) && stampOf(folder);
  if (stamp && verified.get(plugin) === stamp) return;
  await signerOf(plugin, remembering(config.folder, folder));
  if (stamp) verified.set(plugin, stamp);
}

/** Changes with any file, since no program can set a ctime. Undefined while that cannot be relied on. */
function stampOf(folder: string): string | undefined {
  const files = [...filesIn(folder)];
  if (files.some(([, { ctimeMs }]) => Number(ctimeMs) > Date.now() - SETTLED_MS)) return undefined;
  return files
    .map(([path, { ino, size, mtimeNs, ctimeNs }]) => `${path} ${ino} ${size} ${mtimeNs} ${ctimeNs}`)
    .join("\n");
}

/** A project is trusted as it was, and a pull or a checkout may have changed it since. */
function checkTrusted({ folder, manifest }: Plugin, project: ProjectFiles): void {
  const start = relative(join(project.folder, ".cjh"), folder) + sep;
  const [before = [], now = []] = [project, projectFiles(project.folder)].map(({ files }) =>
    [...files].filter(([path]) => path.startsWith(start)),
  );
  const trusted = new TextDecoder().decode(project.files.get(start + manifest.name));
  if (trusted !== manifest.text || !Bun.deepEquals(before, now))
    refuse("It has changed since the project was trusted. Run cjh trust --project, and start a new session.");
}
