import { dirname, join } from "node:path";
import { parseEnv } from "node:util";
import { attempt } from "#cjh-core/toolkit";
import type { Environment } from "../config/folder.ts";
import { entriesOf } from "./env-files.ts";
import { smallFile } from "./git-folders.ts";
import type { Secret } from "./redact.ts";
import { isStandIn } from "./secret-forms.ts";
import { isEnvFile, isSecretName, looksLikeEnvFile } from "./secrets.ts";

/** `value` only as part of `text`, of which the first `from` characters name it. */
function within(text: string, value: string, from: number): Secret {
  const at = text.indexOf(value, from);
  return at < 0 ? text : { before: text.slice(0, at), value, after: text.slice(at + value.length) };
}

/** How shells, `.env` files, JSON, YAML, Node and Python write a name's value. */
const JOINS = ["=", '="', "='", '=\\"', " = ", ' = "', " = '", ": ", ': "', ": '", '": "', '":"', "': '"];

const besideName = (name: string, value: string): Secret[] => JOINS.map((join) => ({ before: name + join, value }));

const inUrl = (value: string): Secret => ({ before: ":", value, after: "@" });

export function secretsInEnvFile(path: string): Secret[] {
  const textOf = (file: string): string =>
    smallFile(file)
      .replace(/^\uFEFF/, "")
      .replaceAll("\r\n", "\n");
  const examples = entriesOf(dirname(path)).filter(({ name }) => looksLikeEnvFile(name) && !isEnvFile(name));
  const published = new Set(examples.flatMap(({ name }) => Object.values(parseEnv(textOf(join(dirname(path), name))))));
  const text = textOf(path);
  return Object.entries(parseEnv(text)).flatMap(([name, value = ""]): Secret[] => {
    if (/^(\d{0,3}|true|false)$/i.test(value) || published.has(value)) return [];
    // Go's MySQL driver takes an address with no scheme.
    const password = /(?::\/\/|^(?=.*@(?:tcp|unix)\())[^:/@\s]*:([^/\s]+)@/.exec(value)?.[1];
    if (password && isStandIn(password)) return secretsInUrls(value);
    if (password) return isCommon(password) ? [inUrl(password), ...secretsInUrls(value)] : [password];
    const isRandom = /^(?=.*\d)(?=.*[a-z])[\w+=-]{32,}$/i.test(value) && !/PUBLIC/i.test(name) && !isSlug(value);
    if (!isSecretName(name) && !isRandom) return secretsInUrls(value);
    if (!isCommon(value) && !isShortName(value))
      return [value, value.replaceAll("\n", "\\n"), ...value.split("\n").filter((line) => /^[\w+/=]{16,}$/.test(line))];
    // A word like "postgres" is hidden only beside its name, or the model could not read the project's code.
    return [
      ...besideName(name, value),
      ...text
        .split("\n")
        .filter((line) => line.includes(name) && line.includes(value))
        .map((line) => line.trim())
        .map((line) => within(line, value, line.indexOf(name) + name.length)),
    ];
  });
}

/** Commands keep the variables that only hold a secret, such as a database's or a proxy's URL. */
export function secretsInEnvironment(env: Environment): Secret[] {
  return Object.entries(env).flatMap(([name, value = ""]) => {
    if (!isSecretName(name)) return secretsInUrls(value);
    if (/^[^/]\S{15,}$/.test(value)) return [value, ...secretsInUrls(value)];
    const isShort = /^[^/].{5,}/.test(value) && !isStandIn(value);
    return [...(isShort ? besideName(name, value) : []), ...secretsInUrls(value)];
  });
}

/** The credentials in the settings of git or of a package manager. */
export function secretsInSettings(text: string): Secret[] {
  const lines = [...text.matchAll(/(?:(?:_auth|_password|_?AuthToken) *[=:]|authorization: *\w+ ) *["']?([^\s"']+)/gi)];
  const tokens = lines.flatMap(([line, value = ""]) =>
    isStandIn(value) ? [] : isCommon(value) ? { before: line.slice(0, -value.length), value } : value,
  );
  return [...tokens, ...secretsInUrls(text)];
}

/** For URLs that are in use, whose passwords are real however they look. */
function secretsInUrls(text: string): Secret[] {
  const inQueries = [...text.matchAll(/[?&;](?:password|pwd)=([^\s&;"']+)/gi)].flatMap(([pair, value = ""]) =>
    isStandIn(value) ? [] : isCommon(value) ? { before: pair.slice(1, -value.length), value } : value,
  );
  const inFront = [...text.matchAll(/:\/\/([^\s:/@]*)(?::([^\s/]+))?@/g)].flatMap(
    ([, user = "", password]): Secret[] => {
      // Some hosts take a token in the user's place.
      if (/^(?=.*\d)[\w-]{32,}$/.test(user)) return [user, password ?? ""].filter((each) => each.length >= 32);
      if (!password || isStandIn(password) || password === user) return [];
      if (!isCommon(password)) return [password, decoded(password)];
      return [password.length < 6 ? { before: `://${user}:`, value: password, after: "@" } : inUrl(password)];
    },
  );
  return [...inQueries, ...inFront];
}

/** As a program that has parsed the URL would print it. */
function decoded(password: string): string {
  return attempt(() => decodeURIComponent(password)) ?? password;
}

/** Words and numbers with dashes between, such as the name of a bucket or a model. */
function isSlug(value: string): boolean {
  return value.split(/[-_]/).every((part) => /^([a-z]{1,14}\d{0,2}|\d{1,8}[a-z]?)$/.test(part));
}

function isCommon(value: string): boolean {
  return value.length < 8 || /^[a-z]{1,11}$/i.test(value);
}

/** Such as the name of a header or of the project, which its code has too. */
function isShortName(value: string): boolean {
  return value.length <= 14 && /^[A-Z]?[a-z]+([-_][A-Z]?[a-z]+)*$/.test(value);
}
