import { buildRestoreScript, parseState } from "../state.ts";
import type { ShellDialect } from "./dialect.ts";

/** Saves the state in the same format as a bash worker, but with the working folder as a Windows path. */
const SAVE = `
builtin set +euxv +o pipefail
{
  builtin printf '1\\0'
  builtin pwd -W || builtin pwd
  builtin printf '\\0'
  builtin declare -p
  builtin printf '\\0'
  builtin shopt -p extglob globstar
  builtin declare -f
  builtin alias -p
  builtin umask -p
  builtin printf '\\0%s\\0' 1
} >|"$__cjh_file"`;

/** Quotes `text` on a single line, so that the line numbers in an error are the command's own. */
function quoteOnOneLine(text: string): string {
  return `$'${text.replace(/[\\']/g, "\\$&").replaceAll("\n", "\\n").replaceAll("\r", "\\r")}'`;
}

export const gitBash: ShellDialect = {
  args: ["--noprofile", "--norc", "-s"],
  env: { MSYSTEM: process.arch === "arm64" ? "CLANGARM64" : "MINGW64" },

  script({ command, cwd, home, saved, stateFile, env }) {
    const state = { ...(saved && parseState(saved)), cwd };
    // The group keeps `set -x` from showing the step after the command.
    const run = `builtin eval ${quoteOnOneLine(command)} </dev/null; { __cjh_code=$?; builtin set +exv; } 2>/dev/null`;
    const save = '{ builtin eval "$__cjh_save"; } 2>/dev/null';
    const steps = [
      "exec 2>&1",
      "shopt -s expand_aliases",
      `builtin eval ${quoteOnOneLine(buildRestoreScript(state, home, { env, fixedVariables: [] }))}`,
      // The trap saves after `exit`. The explicit save covers a command that replaces the trap with its own.
      ...(stateFile
        ? [
            `__cjh_file=${quoteOnOneLine(stateFile)} __cjh_save=${quoteOnOneLine(SAVE)}`,
            `trap '${save}' EXIT`,
            run,
            save,
          ]
        : [run, "builtin wait"]),
      "builtin exit $__cjh_code",
    ];
    return `${steps.join("; ")}\n`;
  },

  folderIn: (saved) => parseState(saved)?.cwd.replace(/\n$/, ""),
};
