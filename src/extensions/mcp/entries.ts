import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import * as v from "valibot";
import type { JsonObject } from "#cjh-core";
import { isObject } from "#cjh-core/toolkit";
import { type Environment, typedPath } from "../../config/folder.ts";
import { bareKey } from "../../config/spelling.ts";
import type { Place } from "../../workspace/paths.ts";

const START_SECONDS = 30;
const CALL_SECONDS = 300;

const TRANSPORTS: Record<string, "stdio" | "http" | "sse"> = {
  stdio: "stdio",
  local: "stdio",
  http: "http",
  streamablehttp: "http",
  streamable: "http",
  remote: "http",
  sse: "sse",
};

/** Other agents' words for the same things. */
const ALIASES: Record<string, string> = {
  type: "transport",
  transporttype: "transport",
  serverurl: "url",
  httpurl: "url",
  baseurl: "url",
  environment: "env",
  httpheaders: "headers",
  isactive: "enabled",
  includetools: "enabledtools",
  excludetools: "disabledtools",
  scopes: "scope",
};

interface OAuthSettings {
  clientId?: string;
  clientSecret?: string;
  clientMetadataUrl?: string;
  scope?: string;
  callbackPort?: number;
}

export interface Program {
  transport: "stdio";
  command: string[];
  env: Record<string, string>;
  cwd: string;
  /** Whether the settings name `cwd`. */
  hasOwnCwd: boolean;
}

export interface Remote {
  transport: "http" | "sse";
  url: string;
  headers: Record<string, string>;
  oauth: OAuthSettings;
}

/** One server of the settings, checked and with its variables filled in. */
export type Entry = (Program | Remote) & {
  startMs: number;
  callMs: number;
  offers(tool: string): boolean;
};

/** Keys in one spelling. An empty value is how people leave one unset. */
function respelt(typed: JsonObject): JsonObject {
  const set = Object.entries(typed).filter(([, value]) => value !== null && value !== "");
  return Object.fromEntries(set.map(([key, value]) => [ALIASES[bareKey(key)] ?? bareKey(key), value]));
}

export function isDisabled(typed: unknown): boolean {
  const { disabled, enabled } = isObject(typed) ? respelt(typed) : {};
  return `${disabled}` === "true" || `${enabled}` === "false";
}

const text = v.optional(v.string("text"));
const word = v.pipe(v.union([v.string(), v.number(), v.boolean()], "text"), v.transform(String));
const words = v.array(word, "a list, in [ ]");
const pairs = v.optional(v.pipe(v.custom<object>(isObject, "an object, in { }"), v.record(v.string(), word)), {});
const seconds = (usual: number) =>
  v.optional(v.pipe(v.number("a number"), v.gtValue(0, "above 0"), v.maxValue(86_400, "at most 86400")), usual);
const port = v.optional(
  v.pipe(v.number("a port"), v.integer("a port"), v.minValue(1, "a port"), v.maxValue(65_535, "a port")),
);

const FIELDS = v.object({
  transport: text,
  command: v.optional(v.union([v.string(), words], "text")),
  args: v.optional(words, []),
  env: pairs,
  cwd: text,
  url: text,
  headers: pairs,
  oauth: v.pipe(
    v.optional(v.unknown(), {}),
    v.transform((typed) => (isObject(typed) ? respelt(typed) : {})),
    v.object({
      clientid: text,
      clientsecret: text,
      clientmetadataurl: text,
      scope: v.optional(v.union([v.string(), words], "text")),
      callbackport: port,
    }),
  ),
  startuptimeoutseconds: seconds(START_SECONDS),
  timeoutseconds: seconds(CALL_SECONDS),
  enabledtools: v.optional(words),
  disabledtools: v.optional(words, []),
});

type Fields = v.InferOutput<typeof FIELDS>;
type Fill = (text: string) => string;

/** Throws what is wrong, and never repeats a value, which may be a secret. */
export function entryOf(typed: unknown, env: Environment, place: Place): Entry {
  if (!isObject(typed)) throw new Error("It must be an object, in { }, with a command or a url.");
  const parsed = v.safeParse(FIELDS, respelt(typed));
  if (!parsed.success) {
    const [issue] = parsed.issues;
    const [key = "", ...deeper] = v.getDotPath(issue)?.split(".") ?? [];
    const spelt = Object.keys(typed).find((each) => bareKey(each) === key) ?? key;
    throw new Error(`${[spelt, ...deeper].join(".")} must be ${issue.message}.`);
  }
  const fields = parsed.output;
  const { transport: named, command, url, enabledtools, disabledtools } = fields;
  if (!named && command && url) throw new Error("It has both a command and a url. Keep one.");
  const guessed = url ? (/\/sse\/?(\?|$)/.test(url) ? "sse" : "http") : "stdio";
  const transport = named ? TRANSPORTS[bareKey(named)] : guessed;
  if (typeof transport !== "string") throw new Error("Its transport must be stdio, http or sse.");
  const fill = filler({ workspaceFolder: place.root ?? place.cwd, userHome: homedir(), ...env });
  return {
    ...(transport === "stdio" ? programOf(fields, fill, place) : remoteOf(transport, fields, fill)),
    startMs: fields.startuptimeoutseconds * 1000,
    callMs: fields.timeoutseconds * 1000,
    offers: (tool) => !disabledtools.includes(tool) && (enabledtools?.includes(tool) ?? true),
  };
}

function filler(variables: Environment): Fill {
  return (text) =>
    text.replace(/\$\{(?:env:|(input:))?([a-z_][\w-]*)(?::-([^}]*))?\}/gi, (whole, input, name, fallback) => {
      if (input) throw new Error(`cjh does not ask for ${whole}. Put an environment variable in its place.`);
      const value = fallback === undefined ? variables[name] : variables[name] || fallback;
      if (typeof value !== "string") throw new Error(`It needs the variable ${name}, which is not set.`);
      return value;
    });
}

function filled(pairs: Record<string, string>, fill: Fill): Record<string, string> {
  return Object.fromEntries(Object.entries(pairs).map(([name, value]) => [name, fill(value)]));
}

function programOf({ command = "", args, env, cwd: folder }: Fields, fill: Fill, place: Place): Program {
  const cwd = resolve(place.cwd, typedPath(fill(folder ?? ".")));
  const isLine =
    typeof command === "string" && args.length === 0 && !existsSync(resolve(cwd, typedPath(fill(command))));
  const start = isLine ? (command.match(/"[^"]*"|'[^']*'|\S+/g) ?? []) : [command].flat();
  const [program, ...rest] = start.map((each) => typedPath(fill(each)));
  if (!program) throw new Error("It needs a command or a url.");
  const more = args.map((each) => fill(each).replace(/^~(?=\/)/, () => homedir()));
  return { transport: "stdio", command: [program, ...rest, ...more], env: filled(env, fill), cwd, hasOwnCwd: !!folder };
}

function remoteOf(transport: Remote["transport"], fields: Fields, fill: Fill): Remote {
  const url = URL.parse(fill(fields.url ?? ""));
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error("It needs a url that starts with http:// or https://.");
  const headers = filled(fields.headers, (value) => fill(value).trim());
  const odd = Object.entries(headers).find(([name, value]) => !/^[\w.-]+$/.test(name) || /[^\t -~]/.test(value));
  if (odd) throw new Error(`Its header ${odd[0]} must be one line of ASCII.`);
  const { clientid, clientsecret, clientmetadataurl, scope = [], callbackport } = fields.oauth;
  const oauth = {
    clientId: clientid && fill(clientid),
    clientSecret: clientsecret && fill(clientsecret),
    clientMetadataUrl: clientmetadataurl,
    scope: [scope].flat().join(" ") || undefined,
    callbackPort: callbackport,
  };
  return { transport, url: url.href, headers, oauth };
}
