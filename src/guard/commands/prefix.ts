import { argTextsOf, type SimpleCommand } from "./words.ts";

const WITH_SUBCOMMANDS =
  /^(git|gh|npm|pnpm|yarn|bun|cargo|go|pip3?|uv|poetry|bundle|composer|dotnet|mvn|gradle|\.\/(gradlew|mvnw)|make|just|docker|kubectl|npx)$/;
const SINGLE_PURPOSE = /^(pytest|tox|jest|vitest|tsc|eslint|prettier|biome|ruff|mypy|rspec|ctest|ninja)$/;
/** These flags change what a subcommand does, so a rule for the subcommand must not cover them. */
const SCOPE_CHANGING_FLAG = /^(-g|--(global|exec|eval|receive-pack|upload-pack|config|script-shell|output)\b.*)$/;

/**
 * Returns the part of a command that a permission rule saves, such as `npm install` for `npm install left-pad`. If a
 * program's effect depends entirely on its arguments, as with `rm`, `curl` or `python`, the rule includes them all.
 */
export function permissionPrefixOf(part: SimpleCommand): string {
  const words = part.words.map(({ text }) => (/^[\w@%+=:,./*-]+$/.test(text) ? text : JSON.stringify(text)));
  const [program = "", first = "", second = ""] = words;
  const isName = (word: string): boolean => /^[a-z][\w:-]*$/i.test(word);
  const whole = words.join(" ") + (part.input === undefined ? "" : ` <<< ${JSON.stringify(part.input)}`);
  if (argTextsOf(part).some((arg) => SCOPE_CHANGING_FLAG.test(arg))) return whole;
  if (SINGLE_PURPOSE.test(program)) return program;
  if (/^python3?$/.test(program) && first === "-m" && isName(second)) return `${program} -m ${second}`;
  if (!WITH_SUBCOMMANDS.test(program) || !isName(first) || /^(config|exec|api|dlx|x)$/.test(first)) return whole;
  if (first !== "run" && program !== "gh") return `${program} ${first}`;
  return isName(second) && !/^(docker|kubectl|uv|poetry)$/.test(program) ? `${program} ${first} ${second}` : whole;
}
