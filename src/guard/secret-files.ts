import { statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import { attempt } from "#cjh-core/toolkit";
import type { Place } from "../workspace/paths.ts";
import { findEnvFiles } from "./env-files.ts";
import { gitFolders, smallFile } from "./git-folders.ts";
import { isKeyFile, isKeyStore, keySpans, mayBeKeyFile } from "./private-keys.ts";
import type { Redactor, Secret } from "./redact.ts";
import { secretsInEnvFile, secretsInSettings } from "./secret-values.ts";
import { isEnvFile } from "./secrets.ts";

const SEARCHED_FOLDERS = 500;

const isSettings = (path: string): boolean =>
  /^\.(npmrc|yarnrc(\.yml)?|gitconfig|git-credentials)$/.test(basename(path)) ||
  /\.git[\\/](modules[\\/].+[\\/])?config$/.test(path);
const mayHoldSecrets = (path: string): boolean => isEnvFile(path) || isSettings(path) || mayBeKeyFile(path);

function valuesIn(path: string): Secret[] {
  return isEnvFile(path) ? secretsInEnvFile(path) : isSettings(path) ? secretsInSettings(smallFile(path)) : [];
}

/** Whether it is a kind of file that is kept for secrets, and has one now. */
export function holdsSecrets(path: string): boolean {
  return isKeyStore(path) ? versionOf(path) !== undefined : isKeyFile(path) || valuesIn(path).length > 0;
}

/** The files that a session's commands may print without naming them. */
export function secretFilesOf({ root, cwd }: Place): string[] {
  const [common] = root ? gitFolders(root) : [];
  return [
    ...(root ? findEnvFiles(root, SEARCHED_FOLDERS, mayHoldSecrets) : []),
    ...[root ?? cwd, cwd].map((folder) => join(folder, ".env")),
    ...(common ? [join(common, "config")] : []),
    join(homedir(), ".gitconfig"),
  ];
}

/** Teaches the redactor what is secret in `.env` files, key files and the settings of git and npm, as they change. */
export class SecretFiles {
  readonly #redactor: Redactor;
  readonly #versions = new Map<string, number | undefined>();
  readonly #searched = new Set<string>();

  constructor(redactor: Redactor, files: readonly string[]) {
    this.#redactor = redactor;
    this.learn(files);
  }

  /** Looks again at the known files, and at any among `paths`. */
  learn(paths: readonly string[] = []): void {
    for (const path of new Set([...this.#versions.keys(), ...paths.filter(mayHoldSecrets)])) {
      const version = versionOf(path);
      if (version !== undefined && version !== this.#versions.get(path)) this.#read(path);
      // A project may have hundreds of certificates, too many to look at for every call.
      if (!mayBeKeyFile(path)) this.#versions.set(path, version);
    }
  }

  /** The files to learn in those of `folders` that have not been searched yet. */
  newIn(folders: readonly string[]): string[] {
    const fresh = new Set(folders).difference(this.#searched);
    for (const folder of fresh) this.#searched.add(folder);
    return [...fresh].flatMap((folder) => findEnvFiles(folder, SEARCHED_FOLDERS, mayHoldSecrets));
  }

  #read(path: string): void {
    this.#redactor.add(valuesIn(path));
    const text = mayBeKeyFile(path) ? smallFile(path) : "";
    this.#redactor.addKeyLines(keySpans(text).map(([from, to]) => text.slice(from, to)));
  }
}

function versionOf(path: string): number | undefined {
  return attempt(() => statSync(path, { throwIfNoEntry: false })?.ctimeMs);
}
