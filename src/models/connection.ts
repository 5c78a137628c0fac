import type { JsonObject } from "../core/json.ts";
import type { ModelRequest, Prices } from "../core/model.ts";
import type { Draft } from "./draft.ts";
import type { Preset, ProtocolName } from "./presets.ts";

/** What is asked of the model. Each that is left out is the provider's to choose. */
export interface RequestParameters {
  temperature?: number;
  topP?: number;
  /** The most that one reply may take. One that it cuts ends the turn, with `cut` in the result. */
  maxTokens?: number;
  /** `none`, `low`, `medium`, `high`, or another word that the provider knows. */
  reasoningEffort?: string;
  /** `false` for a server that cannot stream. The reply then comes in one piece, within `timeoutMs`. */
  stream?: boolean;
  /** More fields for each request. `null` takes out one that would be sent. */
  extraBody?: JsonObject;
}

/** One model on one server, and how to ask it. */
export interface Connection extends RequestParameters {
  preset: Preset;
  protocol: Protocol;
  /** A base, or the whole endpoint. */
  baseUrl: string;
  model: string;
  /** The first is used until it fails. With none, requests carry none. */
  keys: readonly string[];
  /** What else no error may quote. */
  secrets?: readonly string[];
  headers?(request: ModelRequest): Record<string, string> | undefined;
  window?: number;
  vision?: boolean;
  prices?: Prices;
  /** Optional fields that the server has turned down. */
  refused?: readonly string[];
  maxRetries?: number;
  /** Retries after a timeout too, and after part of a reply was shown, so listeners must heed `discard`. */
  persistent?: boolean;
  /** The longest wait for a retry that is worth it. */
  maxWaitMs?: number;
  /** How long the server may send nothing at all, and how long nothing but signs of life. */
  silenceMs?: number;
  stallMs?: number;
  /** What the application's user can do about a refused key, a model that is not found, and an unknown authority. */
  advice?: { auth: string; missing: string; certificate: string };
}

/** A wire format. Transport, clocks, failures and retries are the same for all, and live elsewhere. */
export interface Protocol {
  name: ProtocolName;
  /** The URL's path up to the endpoint's name, given the path that the user typed. */
  root(typed: string): string;
  path: string;
  /** Its events are lines of JSON, and not server-sent events. */
  lines?: boolean;
  /** The output limit, where it needs one. */
  outputLimit?: number;
  /** The context window, where requests set it. */
  window?(connection: Connection): number;
  headers(key: string | undefined): Record<string, string>;
  /** Returns the function that writes this connection's request bodies. */
  writer(connection: Connection): (request: ModelRequest) => string;
  /** Returns the function that takes one reply's events, or its whole body where the server did not stream. */
  reader(draft: Draft, say?: (text: string) => void): (event: JsonObject) => void;
}

/** With its port, in lower case. */
export function hostOf(url: string): string {
  return (/^\w+:\/\/(?:[^/?#]*@)?([^/?#]*)/.exec(url)?.[1] ?? "").toLowerCase();
}

export function isLoopback(url: string): boolean {
  return /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])(:\d+)?$/.test(hostOf(url));
}

/** The origin, the path with no slash at its end, and the query. */
export function splitUrl(url: string): string[] {
  return /^(\w+:\/\/[^/?#]*)([^?#]*?)\/*(\?[^#]*)?(?:#.*)?$/.exec(url)?.slice(1) ?? [];
}

/** The URL of `path`, by default the protocol's endpoint, from a bare host, a base or the whole endpoint. */
export function endpointOf(
  { baseUrl, protocol }: Pick<Connection, "baseUrl" | "protocol">,
  path = protocol.path,
): string {
  const [origin = "", typed = "", query = ""] = splitUrl(baseUrl);
  const base = typed.endsWith(protocol.path) ? typed.slice(0, -protocol.path.length) : protocol.root(typed);
  return origin + base + path + query;
}

/** The provider to which reasoning and other attachments may be returned. */
export function providerIdOf({ protocol, preset, baseUrl, model }: Connection): string {
  // A router serves several vendors, whose name comes before the slash.
  return `${protocol.name} ${hostOf(baseUrl)} ${preset.name}${/^[\w-]+(?=\/)/.exec(model)?.[0].replace(/^/, "/") ?? ""}`;
}
