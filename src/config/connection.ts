import { CjhError, type Preset } from "#cjh-core";
import {
  baseFor,
  COMPATIBLE,
  type Connection,
  OPENAI,
  PRESETS,
  PROTOCOLS,
  type ProtocolName,
  protocolAt,
  VENDORS,
} from "#cjh-core/toolkit";
import { typedPath } from "./folder.ts";
import {
  cleanKey,
  isVendorHost,
  keyVariable,
  mayHaveVendorKey,
  spareKeys,
  storedKey,
  vendorKey,
  vendorVariable,
} from "./keys.ts";
import { checkedUrl, LOCAL, layered, presetOf, unbound } from "./layers.ts";
import type { Config } from "./load.ts";
import type { Choice } from "./schema.ts";

export const NO_MODEL = `No model is set up. Do one of these:
  set CJH_API_KEY, with CJH_PROVIDER (${PRESETS.map(({ name }) => name).join(", ")})
  set CJH_BASE_URL for a local or compatible server, or CJH_PROVIDER=ollama
  run a small model on this machine, with no key: cjh --local
  try the offline demo: cjh --mock`;

export function chosenByVariables({ env }: Config): Choice {
  return {
    provider: env.CJH_PROVIDER,
    provider_protocol: env.CJH_PROTOCOL,
    base_url: env.CJH_BASE_URL,
    model: env.CJH_MODEL,
  };
}

/**
 * Works out which model to call, at which server, and with which keys. Flags override the environment, which overrides
 * the settings. The model's name is empty if only the server can supply it.
 */
export function connectionFor(config: Config, flags: Choice): Connection {
  const { env, settings } = config;
  const general = layered<Choice>(settings, chosenByVariables(config));
  const name = layered(general, flags).model ?? "";
  const named = settings.models && Object.hasOwn(settings.models, name) ? settings.models[name] : undefined;
  const top = named
    ? {
        ...flags,
        provider: named.base_url && presetOf(flags) === LOCAL ? undefined : flags.provider,
        model: name,
        ...named,
      }
    : flags;
  // If a flag or a named model has its own server, the general settings and keys were not meant for it.
  const isApart = Boolean(top.base_url || (named?.provider && presetOf(named) !== presetOf(general)));
  const choice = layered(isApart ? unbound(general) : general, top);

  const given = presetOf(choice) ?? (choice.base_url ? COMPATIBLE : undefined);
  if (given === LOCAL) return localConnection(config, choice, flags, named);
  if (presetOf(flags) === LOCAL)
    throw new CjhError("usage", `The model ${name} is at a server, so it cannot run with --local.`);
  const byKey = given ? undefined : presetByKey(config);
  const preset = given ?? byKey ?? OPENAI;
  const asked = choice.provider_protocol ? protocolNamed(choice.provider_protocol) : undefined;
  const url = choice.base_url ?? vendorVariable(config, preset, "BASE_URL");
  const baseUrl = checkedUrl(url ?? (asked === "anthropic" ? preset.anthropicUrl : undefined) ?? preset.baseUrl);

  const vendor = [preset, ...PRESETS].find(
    (each) => vendorKey(config, each) && mayHaveVendorKey(config, each, baseUrl),
  );
  const own = vendor && vendorKey(config, vendor);
  // The general keys were set for the default provider. If a flag names another provider, that provider's own key comes
  // first.
  const prefersOwn = byKey !== undefined || presetOf(top) !== undefined;
  const anyHost = isApart ? [] : [env.CJH_API_KEY, own, storedKey(config, "api_key"), choice.api_key];
  const key = [top.api_key, prefersOwn ? own : undefined, ...anyHost, own].find((each) => each?.trim());
  if (!key && !url && preset.needsKey !== false) {
    throw new CjhError(
      "usage",
      given ? `There is no key for ${preset.name}. Set ${keyVariable(preset)} or CJH_API_KEY.` : NO_MODEL,
    );
  }
  const isOther = presetOf(general) && presetOf(general) !== preset;
  const spares = [...(isApart || isOther ? [] : spareKeys(config)), ...(choice.fallback_api_keys ?? [])];
  const seconds = settings.idle_timeout_seconds;
  const usual = (isVendorHost(preset, baseUrl) ? preset.ownProtocol : undefined) ?? preset.protocol;
  const protocol = asked ? PROTOCOLS[asked] : (protocolAt(baseUrl) ?? PROTOCOLS[usual]);
  const model = choice.model ?? preset.model;
  const pull = protocol.name === "ollama" ? `, and ollama pull ${model} fetches that one` : "";
  return {
    preset,
    protocol,
    baseUrl: baseFor(protocol, baseUrl),
    model,
    headers: ({ purpose }) => ({ "x-cjh-purpose": purpose }),
    advice: {
      auth: "Check the key, and that it is for this provider: CJH_API_KEY sets one for any host.",
      certificate: "For a private certificate authority, name its PEM file in NODE_EXTRA_CA_CERTS.",
      missing: `Check the base URL and the model's name: cjh models lists those on offer${pull}.`,
    },
    persistent: true,
    keys: [...new Set([...(key ? [key] : []), ...spares].map(cleanKey))],
    window: choice.context_window,
    vision: choice.vision,
    prices: choice.prices,
    temperature: choice.temperature,
    topP: choice.top_p,
    maxTokens: choice.max_tokens,
    reasoningEffort: choice.reasoning_effort?.toLowerCase(),
    extraBody: choice.extra_body,
    maxRetries: settings.max_retries,
    silenceMs: seconds && seconds * 1000,
    stallMs: seconds && seconds * 4000,
  };
}

export const looksLocal = (model = ""): boolean => /^hf[:.]|\.gguf["']?$/i.test(model);

/** The general `model` setting is used for a local model only if it plainly names a GGUF file. */
function localConnection({ settings }: Config, choice: Choice, flags: Choice, named: Choice | undefined): Connection {
  const { local } = settings;
  const meant = named ? named.model : flags.model || (looksLocal(choice.model) ? choice.model : undefined);
  return {
    preset: LOCAL,
    protocol: PROTOCOLS[LOCAL.protocol],
    baseUrl: "",
    keys: [],
    model: typedPath(meant || local?.model || LOCAL.model),
    window: named?.context_window ?? local?.context ?? choice.context_window,
    temperature: named?.temperature,
    topP: named?.top_p,
    maxTokens: choice.max_tokens,
  };
}

function presetByKey(config: Config): Preset | undefined {
  return (
    VENDORS.find((preset) => vendorVariable(config, preset, "API_KEY")) ??
    VENDORS.find((preset) => vendorKey(config, preset))
  );
}

function protocolNamed(typed: string): ProtocolName {
  const name = typed.toLowerCase().replace(/^openai$/, "chat");
  if (Object.hasOwn(PROTOCOLS, name)) return name as ProtocolName;
  throw new CjhError("usage", `There is no protocol ${typed}. Choose one of ${Object.keys(PROTOCOLS).join(", ")}.`);
}
