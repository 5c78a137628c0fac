import { mkdirSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import type { Config } from "../../config/load.ts";
import type { StdioServerConfig } from "./entries.ts";

const LAUNCHER =
  /(^|[\s/\\"'])((npx|npm|pnpm|pnpx|yarn|bunx?|deno|uvx?|pipx)(\.cmd|\.exe)?|py(thon[\d.]*)?(\.exe)?(\s+-\w+)*\s+-m)(\s|$)/i;

/** Whether the word at `at` of a command is code that would be taken from the working folder. */
export const isLocalCode = (word: string, at: number): boolean =>
  !isAbsolute(word) && (at === 0 ? /[/\\]/ : /^[^-][^:]*\.([cm]?[jt]s|py|rb|pl|php|sh|ps1|jar|dll)$/i).test(word);

export const EMPTY_CWD_HINT =
  'It was started outside the working folder. If it needs that, give it "cwd": "." in the settings.';

/** A launcher or a relative path takes code from its folder, and a cloned repository's would then run unconfined. */
export function needsEmptyCwd({ command, hasConfiguredCwd }: StdioServerConfig, { project }: Config): boolean {
  return !hasConfiguredCwd && !project?.trusted && (LAUNCHER.test(command.join(" ")) || command.some(isLocalCode));
}

/** The same program in an empty folder. Words such as `.` and `./data` keep their meaning. */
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
