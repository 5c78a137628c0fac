import { argumentsOf, type Part } from "./words.ts";

const WITH_SUBCOMMANDS =
  /^(git|gh|npm|pnpm|yarn|bun|cargo|go|pip3?|uv|poetry|bundle|composer|dotnet|mvn|gradle|\.\/(gradlew|mvnw)|make|just|docker|kubectl|npx)$/;
const ONE_JOB = /^(pytest|tox|jest|vitest|tsc|eslint|prettier|biome|ruff|mypy|rspec|ctest|ninja)$/;
/** With these a subcommand does another job. */
const REDIRECTING = /^(-g|--(global|exec|eval|receive-pack|upload-pack|config|script-shell|output)\b.*)$/;

/**
 * What "always" remembers of a part: `npm install` for `npm install left-pad`. A program whose arguments are its whole
 * meaning, like `rm`, `curl` or `python`, is remembered with all of them.
 */
export function prefixOf(part: Part): string {
  const words = part.words.map(({ text }) => (/^[\w@%+=:,./*-]+$/.test(text) ? text : JSON.stringify(text)));
  const [program = "", first = "", second = ""] = words;
  const isName = (word: string): boolean => /^[a-z][\w:-]*$/i.test(word);
  const whole = words.join(" ") + (part.input === undefined ? "" : ` <<< ${JSON.stringify(part.input)}`);
  if (argumentsOf(part).some((arg) => REDIRECTING.test(arg))) return whole;
  if (ONE_JOB.test(program)) return program;
  if (/^python3?$/.test(program) && first === "-m" && isName(second)) return `${program} -m ${second}`;
  if (!WITH_SUBCOMMANDS.test(program) || !isName(first) || /^(config|exec|api|dlx|x)$/.test(first)) return whole;
  if (first !== "run" && program !== "gh") return `${program} ${first}`;
  return isName(second) && !/^(docker|kubectl|uv|poetry)$/.test(program) ? `${program} ${first} ${second}` : whole;
}
