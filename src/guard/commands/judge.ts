// This folder analyses a shell command before it runs. `analyzeCommand` parses it and works out what it reads and
// writes. `evaluateCommand` then decides whether it needs approval, and what the sandbox must allow for it.

import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Access } from "#cjh-core";
import { oneLine } from "#cjh-core/toolkit";
import { shellKind } from "../../platform/system-shell.ts";
import { ancestorsOf, displayPath } from "../../workspace/paths.ts";
import type { Capability } from "../capability.ts";
import { keepToCopy } from "../copy.ts";
import type { Lift } from "../sandbox/mounts.ts";
import { isEnvFile } from "../secrets.ts";
import type { Territory } from "../territory.ts";
import { type Concern, Denial } from "../verdict.ts";
import { destroyedBy } from "./destructive.ts";
import { aliasOf, isPlainGit, pushedFolder, setsGitUp, setsProgram } from "./git.ts";
import { type Parsed, parseCommand } from "./parse.ts";
import { prefixOf } from "./prefix.ts";
import { isSimple, onlyReads, opensNothing, partOnlyReads } from "./read-only.ts";
import { encodedSecret } from "./secret-reads.ts";
import { type CommandTargets, findTargets } from "./targets.ts";
import { asGitBash, asPowerShell } from "./windows.ts";
import { foldersOf, type Part, pathsNamed, programOf, type Word } from "./words.ts";

/** What is known about a command line from its text. */
export interface Reading extends Parsed, CommandTargets {
  source: string;
  folders: string[];
  onlyReads: boolean;
  /** The real paths that its words may name. */
  named: string[];
}

export function readCommand(source: string, cwd: string, root?: string, shell = shellKind()): Reading {
  const bash = parseCommand(source, (part) => aliasOf(part, root));
  const parsed = shell === "bash" ? bash : shell === "git-bash" ? asGitBash(bash) : asPowerShell(bash, source);
  const known = foldersOf(parsed.parts, cwd);
  const folders = known ?? [cwd];
  const words = [
    ...parsed.parts.filter((part) => !opensNothing(part)).flatMap(({ words }) => words.slice(1)),
    ...parsed.reads,
    ...parsed.writes,
  ];
  // A folder with a HEAD file may pass for a bare repository, whose config could make git run programs.
  const isPosing = (): boolean => folders.flatMap(ancestorsOf).some((folder) => existsSync(join(folder, "HEAD")));
  const usesGit = parsed.parts.some((part) => programOf(part) === "git");
  const plain = known !== undefined && onlyReads(parsed, folders) && !(usesGit && isPosing());
  const targets = plain ? { targets: [], overwritten: [] } : findTargets(parsed, folders);
  return { ...parsed, ...targets, source, folders, onlyReads: plain, named: pathsNamed(words, folders) };
}

export interface Circumstances {
  territory: Territory;
  capability: Capability;
  beyond: Access["beyond"];
  hasSandbox: boolean;
  /** Whether the settings give every command network access. */
  hasNetwork: boolean;
  /** Whether earlier commands may have changed what a command name runs. */
  altered?: boolean;
}

export interface Judgement {
  concerns: Concern[];
  /** Which protected config files the command may write, once it is approved. */
  lifts?: Lift;
  /** The folders outside the workspace that the command may write, once it is approved. */
  opens: string[];
}

export function judgeCommand(
  reading: Reading,
  { territory, capability, beyond, hasSandbox, hasNetwork, altered }: Circumstances,
): Judgement {
  const { parts, folders, named, source } = reading;
  const ground = { ...reading, root: territory.place.root };
  const { place } = territory;
  capability.checkCommand(reading, beyond);
  const written = pathsNamed([...reading.writes, ...parts.flatMap(writtenBy)], folders);
  const barred =
    named.find(
      (path) =>
        existsSync(path) &&
        (capability.excludes(path) ||
          (territory.isInWorkspace(path) && !capability.allowsPath(path) && statSync(path).isFile())),
    ) ?? written.find((path) => !capability.allowsPath(path));
  if (barred) throw new Denial(`the settings rule out ${displayPath(place, barred)} (capability.resources.fs)`);

  const concerns: Concern[] = [];
  const confined = hasSandbox && beyond !== "sandbox";
  const rulesFor = (scope: string): string[] | undefined =>
    isSimple(reading) && reading.assigned.length === 0
      ? parts
          .filter((part) => reading.foreign || !partOnlyReads(part, folders))
          .map((part) => `${scope}: ${prefixOf(part)}`)
      : undefined;
  if (reading.error) concerns.push({ reason: `the command cannot be parsed (${oneLine(reading.error, 80)})` });
  if (hasSandbox ? beyond === "sandbox" : !reading.onlyReads) {
    const reason = hasSandbox ? "it leaves the sandbox" : "there is no sandbox, and the command may change things";
    concerns.push({ reason, rules: rulesFor("run with no sandbox") });
  } else if (confined && beyond === "network" && !hasNetwork) {
    concerns.push({ reason: "it uses the network", rules: rulesFor("use the network") });
  }

  // The sandbox hides credentials by itself, but it cannot know about the .env files of all other projects.
  const secret =
    named.find((path) =>
      confined
        ? isEnvFile(path) && !territory.isWritable(path) && existsSync(path)
        : territory.isSecret(path) || territory.holdsSecret(path),
    ) ??
    (confined || parts.every(opensNothing)
      ? undefined
      : folders.find(
          (path) => territory.isSecret(path) || (territory.holdsSecret(path) && /\b(grep|rg)\b/.test(source)),
        ));
  if (secret) concerns.push({ reason: `${displayPath(place, secret)} holds secrets` });
  const encoded = secret ? undefined : encodedSecret(reading);
  if (encoded)
    concerns.push({ reason: `it encodes ${displayPath(place, encoded)}, whose secrets could not be redacted` });

  const isOnlyGit =
    !altered &&
    isSimple(reading) &&
    reading.assigned.length === 0 &&
    parts.every((part) => isPlainGit(part) || partOnlyReads(part, folders));
  let lifts: Lift | undefined = reading.onlyReads || !parts.some(setsGitUp) ? undefined : isOnlyGit ? "git" : "config";
  const remotes = confined ? parts.flatMap((part) => pushedFolder(part, place.root) ?? []) : [];
  const opens = remotes.filter(
    (path) => !territory.isWritable(path) && !territory.isSecret(path) && capability.allowsPath(path),
  );
  if (place.original) {
    // Without a sandbox, the command must be assumed to write every path that it names.
    const reached = confined || reading.onlyReads ? [] : [...named, ...folders];
    keepToCopy([...written, ...remotes, ...reached], hasSandbox && !confined, territory);
  }
  for (const path of opens)
    concerns.push({
      reason: `it pushes to ${path}, outside the workspace`,
      rules: isOnlyGit ? [`push to: ${path}`] : undefined,
    });
  for (const part of parts) {
    const lost = destroyedBy(part, ground);
    const words = part.words.map(({ text }) => text).join(" ");
    const rules = part.words.every(({ kind }) => kind === "exact") ? [`destroy: ${words}`] : undefined;
    if (lost) concerns.push({ reason: `${oneLine(words, 60)} may destroy ${lost}, which undo cannot restore`, rules });
    if (lost && programOf(part) !== "git") lifts = "all";
  }
  const later =
    written.find((path) => territory.runsLater(path) && !path.endsWith(".lock")) ??
    (parts.some(setsProgram) && join(place.root ?? place.cwd, ".git/config"));
  if (later) concerns.push({ reason: `what ${displayPath(place, later)} holds later runs as you` });
  return { concerns, opens, lifts: later ? "all" : lifts };
}

/** Returns the operands that a common program writes to. */
function writtenBy(part: Part): Word[] {
  const operands = part.words.slice(1).filter(({ text }) => !text.startsWith("-"));
  if (/^(cp|mv|ln|install)$/.test(programOf(part))) return operands.slice(-1);
  return /^(tee|touch|mkdir)$/.test(programOf(part)) ? operands : [];
}
