import type { Compaction } from "../core/compaction/compactor.ts";
import type { CompactionSettings } from "../core/compaction/settings.ts";
import type { Host } from "../core/host.ts";
import type { Model } from "../core/model.ts";
import type { SessionOptions } from "../core/session-options.ts";
import type { Connection } from "../models/connection.ts";
import { platformHost } from "./host.ts";
import {
  type AgentOptions,
  assertUsage,
  type Callbacks,
  isHttpUrl,
  mergeSettings,
  type SessionSettings,
} from "./options.ts";
import { AgentSession } from "./session.ts";

const RESERVED_FIELDS = ["model", "messages", "input", "system", "instructions", "tools", "stream"];

/** A connection to a model, and its tools. One agent serves any number of sessions at once. */
export interface Agent {
  /** Starts a conversation. A random `id` is used unless you give one. */
  session(settings?: SessionSettings & { id?: string }): AgentSession;
  /** Returns the options that a session with these settings would have, with every default filled in. */
  optionsFor(settings: SessionSettings): SessionOptions & Callbacks;
}

/** The parts in which `cjh-core` and the smaller `cjh-core/chat` differ. */
export interface AgentFeatures {
  connect(host: Host, options: AgentOptions): Model;
  compaction(settings: CompactionSettings): Compaction;
}

export function buildAgent(features: AgentFeatures, options: AgentOptions = {}): Agent {
  const host = withPlatformDefaults(options.host);
  const modelOf = (all: AgentOptions): Model =>
    typeof all.model === "object" ? all.model : features.connect(host, all);
  const shared = modelOf(options);
  const agent: Agent = {
    session: ({ id = Math.random().toString(36).slice(2), ...settings } = {}) => new AgentSession(id, agent, settings),
    optionsFor(own) {
      const all = mergeSettings(options, own);
      const compaction = all.compaction
        ? features.compaction(all.compaction === true ? {} : all.compaction)
        : undefined;
      const { system = "", window = compaction ? Infinity : 20, toolRounds = 5, limits = {} } = all;
      const { brief = () => ({ system }), tools: listed = [] } = all;
      const tools = compaction?.tools.length ? [...listed, ...compaction.tools] : listed;
      assertUsage(
        window > 0 && toolRounds >= 0 && (limits.ms ?? 1) > 0,
        "window and limits must be above 0, and toolRounds at least 0.",
      );
      for (const [at, { name, prepare }] of tools.entries()) {
        assertUsage(prepare, "Create each item of tools with tool().");
        assertUsage(tools.findIndex((each) => each.name === name) === at, `Two tools are named ${name}. Rename one.`);
      }
      const model = own.model || own.parameters ? modelOf(all) : shared;
      // Applications may log a session object, so its options must hold no secrets.
      const { apiKey, headers, baseUrl, ...printable } = all;
      return { ...printable, host, model, tools, brief, compaction, window, toolRounds, limits };
    },
  };
  return agent;
}

/** The methods are bound, because the application's host may be an instance of a class. */
function withPlatformDefaults(own: Partial<Host> | undefined): Host {
  const platform = platformHost();
  return {
    http: own?.http?.bind(own) ?? platform.http,
    canceller: own?.canceller?.bind(own) ?? platform.canceller,
    now: own?.now?.bind(own) ?? platform.now,
    after: own?.after?.bind(own) ?? platform.after,
    log: own?.log?.bind(own) ?? platform.log,
  };
}

/** Validates the options, and returns all of a connection except its preset and protocol. */
export function toConnectionOptions(options: AgentOptions): Omit<Connection, "preset" | "protocol"> {
  const { model, baseUrl = "", apiKey, parameters, prices, contextWindow: window } = options;
  const { timeoutMs: silenceMs = 60_000, maxRetries = 2 } = options;
  assertUsage(isHttpUrl(baseUrl), "Set baseUrl to an http(s):// address, with no password in it.");
  assertUsage(model && typeof model === "string", "Set model to a model's name.");
  assertUsage(silenceMs > 0, "timeoutMs must be above 0.");
  for (const name of Object.keys(parameters?.extraBody ?? {}))
    assertUsage(
      !RESERVED_FIELDS.includes(name),
      `extraBody cannot set ${name}, which is reserved. Use the option for it.`,
    );
  const keys = [apiKey ?? []].flat().flatMap((key) => key?.trim() || []);
  assertUsage(!/[^ -~]/.test(keys.join()), "apiKey has a character that is not printable ASCII. Copy the key again.");
  const own = Object.entries(options.headers ?? {});
  const headers = (): AgentOptions["headers"] =>
    Object.fromEntries(own.map(([name, value]) => [name.toLowerCase(), value]));
  const secrets = own.flatMap(([, value]) => `${value}`.split(" "));
  return {
    ...parameters,
    baseUrl,
    model,
    keys,
    secrets,
    headers,
    window,
    prices,
    silenceMs,
    maxRetries,
    maxWaitMs: 60_000,
  };
}
