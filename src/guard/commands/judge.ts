import { existsSync } from "node:fs";
import { join } from "node:path";
import { oneLine } from "../../core/text.ts";
import type { Access } from "../../core/tool.ts";
import { ancestorsOf, displayPath } from "../../workspace/paths.ts";
import type { Capability } from "../capability.ts";
import { isHarmlessSetting } from "../git-folders.ts";
import { isEnvFile } from "../secrets.ts";
import type { Territory } from "../territory.ts";
import { type Concern, Denial } from "../verdict.ts";
import { destroyedBy } from "./destructive.ts";
import { type Parsed, parseCommand } from "./parse.ts";
import { prefixOf } from "./prefix.ts";
import { isSimple, onlyReads, opensNothing, partOnlyReads } from "./read-only.ts";
import { foldersOf, gitCall, hasFlag, type Part, pathsNamed, programOf, type Word } from "./words.ts";

/** A command line, understood. */
export interface Reading extends Parsed {
  source: string;
  folders: string[];
  onlyReads: boolean;
  /** The real paths that its words may name. */
  named: string[];
}

export function readCommand(source: string, cwd: string): Reading {
  const parsed = parseCommand(source);
  const known = foldersOf(parsed.parts, cwd);
  const folders = known ?? [cwd];
  const words = [
    ...parsed.parts.filter((part) => !opensNothing(part)).flatMap(({ words }) => words.slice(1)),
    ...parsed.reads,
    ...parsed.writes,
  ];
  // A folder that poses as a bare repository brings settings that make git run programs.
  const isPosing = (): boolean => folders.flatMap(ancestorsOf).some((folder) => existsSync(join(folder, "HEAD")));
  const usesGit = parsed.parts.some((part) => programOf(part) === "git");
  const plain = known !== undefined && onlyReads(parsed, folders) && !(usesGit && isPosing());
  return { ...parsed, source, folders, onlyReads: plain, named: pathsNamed(words, folders) };
}

export interface Circumstances {
  territory: Territory;
  capability: Capability;
  beyond: Access["beyond"];
  hasSandbox: boolean;
  /** The settings give every command the network. */
  hasNetwork: boolean;
}

export interface Judgement {
  concerns: Concern[];
  /** Which of the files that later run as the user it must be able to write, once any concern is approved. */
  lifts?: "config" | "all";
}

export function judgeCommand(
  reading: Reading,
  { territory, capability, beyond, hasSandbox, hasNetwork }: Circumstances,
): Judgement {
  const { parts, folders, named, source } = reading;
  const { place } = territory;
  capability.checkCommand(reading, beyond);
  const written = pathsNamed([...reading.writes, ...parts.flatMap(writtenBy)], folders);
  const barred =
    named.find((path) => capability.excludes(path) && existsSync(path)) ??
    written.find((path) => !capability.allowsPath(path));
  if (barred) throw new Denial(`the settings rule out ${displayPath(place, barred)} (capability.resources.fs)`);

  const concerns: Concern[] = [];
  const confined = hasSandbox && beyond !== "sandbox";
  const rulesFor = (scope: string): string[] | undefined =>
    isSimple(reading) && reading.assigned.length === 0
      ? parts.filter((part) => !partOnlyReads(part, folders)).map((part) => `${scope}: ${prefixOf(part)}`)
      : undefined;
  if (reading.error) concerns.push({ reason: `the command cannot be parsed (${oneLine(reading.error, 80)})` });
  if (hasSandbox ? beyond === "sandbox" : !reading.onlyReads) {
    const reason = hasSandbox ? "it leaves the sandbox" : "there is no sandbox, and the command may change things";
    concerns.push({ reason, rules: rulesFor("run with no sandbox") });
  } else if (confined && beyond === "network" && !hasNetwork) {
    concerns.push({ reason: "it uses the network", rules: rulesFor("use the network") });
  }

  // The sandbox hides credentials by itself, but it cannot know of every other project's .env.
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

  let lifts: Judgement["lifts"] = !reading.onlyReads && parts.some(setsGitUp) ? "config" : undefined;
  for (const part of parts) {
    const lost = destroyedBy(part, { source, folders, root: place.root });
    const words = part.words.map(({ text }) => text).join(" ");
    const rules = part.words.every(({ kind }) => kind === "exact") ? [`destroy: ${words}`] : undefined;
    if (lost) concerns.push({ reason: `${oneLine(words, 60)} may destroy ${lost}, which undo cannot restore`, rules });
    if (lost && programOf(part) !== "git") lifts = "all";
  }
  const later =
    written.find((path) => territory.runsLater(path) && !path.endsWith(".lock")) ??
    (parts.some(setsProgram) && join(place.root ?? place.cwd, ".git/config"));
  if (later) concerns.push({ reason: `what ${displayPath(place, later)} holds later runs as you` });
  return { concerns, lifts: later ? "all" : lifts };
}

/** The operands that common programs write. */
function writtenBy(part: Part): Word[] {
  const operands = part.words.slice(1).filter(({ text }) => !text.startsWith("-"));
  if (/^(cp|mv|ln|install)$/.test(programOf(part))) return operands.slice(-1);
  return /^(tee|touch|mkdir)$/.test(programOf(part)) ? operands : [];
}

/** These record remotes, upstream branches and names in .git/config. */
function setsGitUp(part: Part): boolean {
  return (
    programOf(part) === "git" &&
    /^(config|push|pull|fetch|remote|branch|checkout|switch|submodule|worktree|init)$/.test(gitCall(part).name)
  );
}

function setsProgram(part: Part): boolean {
  const { name, args } = gitCall(part);
  if (
    programOf(part) !== "git" ||
    name !== "config" ||
    hasFlag(args, "lf", "get-regexp", "get-all", "list", "global", "file")
  )
    return false;
  const [key = "", value] = args.filter((arg, at) => !arg.startsWith("-") && !(at === 0 && arg === "set"));
  return key !== "get" && value !== undefined && !isHarmlessSetting(key, value);
}
