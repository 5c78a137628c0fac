import type { JsonObject } from "../core/json.ts";
import type { Prices } from "../core/model.ts";
import type { Preset } from "./presets.ts";
import type { ProtocolName } from "./protocols/index.ts";

/** One model on one server, and how to ask it. */
export interface Connection {
  preset: Preset;
  protocol: ProtocolName;
  /** A base, or the whole endpoint. */
  baseUrl: string;
  model: string;
  /** The first is used until it fails. With none, requests carry none. */
  keys: readonly string[];
  window?: number;
  vision?: boolean;
  prices?: Prices;
  temperature?: number;
  topP?: number;
  maxTokens?: number;
  reasoningEffort?: string;
  extraBody?: JsonObject;
  /** Optional fields that the server has turned down. */
  refused?: readonly string[];
  maxRetries?: number;
  /** The longest wait for a retry that is worth it. */
  maxWaitMs?: number;
  /** How long the server may send nothing at all, and how long nothing but signs of life. */
  silenceMs?: number;
  stallMs?: number;
}

/** With its port, in lower case. */
export function hostOf(url: string): string {
  return (/^\w+:\/\/(?:[^/?#]*@)?([^/?#]*)/.exec(url)?.[1] ?? "").toLowerCase();
}

export function isLoopback(url: string): boolean {
  return /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])(:\d+)?$/.test(hostOf(url));
}

/** The provider to which reasoning and other attachments may be returned. */
export function originOf({ protocol, preset, baseUrl, model }: Connection): string {
  // A router serves several vendors, whose name comes before the slash.
  return `${protocol} ${hostOf(baseUrl)} ${preset.name}${/^[\w-]+(?=\/)/.exec(model)?.[0].replace(/^/, "/") ?? ""}`;
}
