// Launchers such as npx and `python -m`, and relative script paths, load code from the working folder. In an untrusted
// project that would run the repository's code outside the sandbox, so such a server starts in an empty folder.
import { mkdirSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import type { Config } from "../../config/load.ts";
import type { StdioServerConfig } from "./config.ts";

const LAUNCHER =
  /(^|[\s/\\"'])((npx|npm|pnpm|pnpx|yarn|bunx?|deno|uvx?|pipx)(\.cmd|\.exe)?|py(thon[\d.]*)?(\.exe)?(\s+-\w+)*\s+-m)(\s|$)/i;

/** Whether `word`, at index `at` of a command, is a relative path to a program or a script. */
export const isLocalCode = (word: string, at: number): boolean =>
  !isAbsolute(word) && (at === 0 ? /[/\\]/ : /^[^-][^:]*\.([cm]?[jt]s|py|rb|pl|php|sh|ps1|jar|dll)$/i).test(word);

export const EMPTY_CWD_HINT =
  'It was started outside the working folder. If it needs that folder, give it "cwd": "." in the settings.';

/** Whether the server could load code from an untrusted project's folder. */
export function needsEmptyCwd({ command, hasConfiguredCwd }: StdioServerConfig, { project }: Config): boolean {
  return !hasConfiguredCwd && !project?.trusted && (LAUNCHER.test(command.join(" ")) || command.some(isLocalCode));
}

/** Moves the server to an empty working folder. Arguments such as `.` and `./data` become absolute paths. */
export function withEmptyCwd(program: StdioServerConfig, config: Config): StdioServerConfig {
  const cwd = join(config.folder, "mcp-start");
  mkdirSync(cwd, { recursive: true, mode: 0o700 });
  const command = program.command.map((word, at) =>
    isLocalCode(word, at)
      ? word
      : word.replace(
          /^(--[\w-]+=)?(\.\.?(?:[/\\].*)?)$/s,
          (_, option = "", path: string) => option + resolve(program.cwd, path),
        ),
  );
  return { ...program, command, cwd };
}
