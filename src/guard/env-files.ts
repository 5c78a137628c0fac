import { type Dirent, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseEnv } from "node:util";
import { smallFile } from "./git-folders.ts";
import type { Redactor } from "./redact.ts";
import { isEnvFile, isSecretName, looksLikeEnvFile } from "./secrets.ts";

const UNSEARCHED =
  /^(\..*|node_modules|vendor|target|dist|build|venv|__pycache__|Library|Desktop|Documents|Downloads)$/;

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** The `.env` files in the first `most` folders from `top` down, the shallow ones first. */
export function findEnvFiles(top: string, most: number): string[] {
  const folders = [top];
  const found: string[] = [];
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
      if (!entry.isDirectory()) isEnvFile(entry.name) && found.push(join(folder, entry.name));
      else if (folders.length < most && !UNSEARCHED.test(entry.name)) folders.push(join(folder, entry.name));
    }
  }
  return found;
}

/** Teaches the redactor the secret values in a project's `.env` files, as they change. */
export class EnvSecrets {
  readonly #redactor: Redactor;
  readonly #versions = new Map<string, number | undefined>();

  constructor(redactor: Redactor, files: readonly string[]) {
    this.#redactor = redactor;
    this.learn(files);
  }

  /** Looks again at the known files, and at any among `paths`. */
  learn(paths: readonly string[] = []): void {
    for (const path of new Set([...this.#versions.keys(), ...paths.filter(isEnvFile)])) {
      const version = versionOf(path);
      if (version !== undefined && version !== this.#versions.get(path)) this.#redactor.add(secretsIn(path));
      this.#versions.set(path, version);
    }
  }
}

function versionOf(path: string): number | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false })?.ctimeMs;
  } catch {
    return undefined;
  }
}

function secretsIn(path: string): string[] {
  const textOf = (file: string): string =>
    smallFile(file)
      .replace(/^\uFEFF/, "")
      .replaceAll("\r\n", "\n");
  const examples = entriesOf(dirname(path)).filter(({ name }) => looksLikeEnvFile(name) && !isEnvFile(name));
  const published = new Set(examples.flatMap(({ name }) => Object.values(parseEnv(textOf(join(dirname(path), name))))));
  const text = textOf(path);
  return Object.entries(parseEnv(text)).flatMap(([name, value = ""]) => {
    if (!value || published.has(value)) return [];
    const password = /:\/\/[^:/@\s]*:([^/\s]+)@/.exec(value)?.[1];
    if (password) return [isCommon(password) ? `:${password}@` : password];
    const isRandom = /^(?=.*\d)(?=.*[a-z])[\w+=-]{32,}$/i.test(value) && !/PUBLIC/i.test(name);
    if (!isSecretName(name) && !isRandom) return [];
    if (!isCommon(value))
      return [value, value.replaceAll("\n", "\\n"), ...value.split("\n").filter((line) => /^[\w+/=]{16,}$/.test(line))];
    // A word like "postgres" is hidden only beside its name, or the model could not read the project's code.
    return [
      `${name}=${value}`,
      ...text
        .split("\n")
        .filter((line) => line.includes(name) && line.includes(value))
        .map((line) => line.trim()),
    ];
  });
}

function isCommon(value: string): boolean {
  return value.length < 8 || /^[a-z]{1,11}$/i.test(value);
}
