import type { ServerConfig } from "./config.ts";

const SECRET_NAME = /key|token|secret|passw|credential|auth(?!or\b|or_)|cookie|(^|[_-])(pat|pass|pwd|sig)$/i;
const PASSWORD_IN_URL = /:\/\/[^:/@\s]*:([^/\s]+)@/;

/** Finds the values in a server's settings that look like secrets, by their name or their form. */
export function findSecrets(entry: ServerConfig): string[] {
  const pairs =
    entry.transport === "stdio" ? [...Object.entries(entry.env), ...parseCommandOptions(entry.command)] : [];
  if (entry.transport !== "stdio") {
    const { searchParams, pathname } = new URL(entry.url);
    pairs.push(
      ...Object.entries(entry.headers),
      ...searchParams,
      ["secret", entry.oauth.clientSecret ?? ""],
      ["", entry.url],
    );
    pairs.push(...pathname.split("/").map((part): [string, string] => ["", part]));
  }
  return pairs.flatMap(([name, value]) => extractSecret(name, value) ?? []).filter((secret) => !isCommonText(secret));
}

/** Finds name and value pairs in the forms `--token X`, `--token=X`, `TOKEN=X` and `Authorization: X`. */
function parseCommandOptions(command: string[]): [string, string][] {
  return command.map((word, at) => {
    const [, name, value] = /^([\w-]+)(?:=|: ?(?!\/))(.*)$/.exec(word) ?? [];
    const before = command[at - 1] ?? "";
    return name && value ? [name, value] : [before.startsWith("-") && !word.startsWith("-") ? before : "", word];
  });
}

function extractSecret(name: string, value: string): string | undefined {
  const embedded = PASSWORD_IN_URL.exec(value)?.[1] ?? /\b(?:Bearer|Basic|token) +([\w.~+/=-]{12,})/.exec(value)?.[1];
  const isRandom = /^(?=.*\d)(?=.*[a-z])[\w+=-]{32,}$/i.test(value);
  return embedded ?? (isRandom || SECRET_NAME.test(name) ? value.replace(/^(Bearer|Basic) +/i, "") : undefined);
}

/** A path or a short word such as "postgres" is not redacted, since that would garble the project's own text. */
function isCommonText(value: string): boolean {
  return /^([a-z]{0,11}|[.~]?\/[\w.-]+\/[\w./-]+|https?:\/\/[^?]*)$/i.test(value);
}
