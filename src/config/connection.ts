import { CjhError } from "../core/errors.ts";
import { type Connection, hostOf } from "../models/connection.ts";
import { COMPATIBLE, OPENAI, PRESETS, type Preset } from "../models/presets.ts";
import { PROTOCOLS, type ProtocolName } from "../models/protocols/index.ts";
import { cleanKey, keyVariable, mayHaveVendorKey, spareKeys, storedKey, vendorKey, vendorVariable } from "./keys.ts";
import { checkedUrl, layered, presetOf } from "./layers.ts";
import type { Config } from "./load.ts";
import type { Choice } from "./schema.ts";

const NO_MODEL = `No model is set up. Do one of these:
  set CJH_API_KEY, with CJH_PROVIDER (${PRESETS.map(({ name }) => name).join(", ")})
  set CJH_BASE_URL and CJH_MODEL for a local or compatible server
  try the offline demo: cjh --mock`;

/** Which model to ask, where, and with which keys. `flags` win over the environment, and that over the settings. */
export function connectionFor(config: Config, flags: Choice): Connection {
  const { env, settings } = config;
  const variables: Choice = {
    provider: env.CJH_PROVIDER,
    provider_protocol: env.CJH_PROTOCOL,
    base_url: env.CJH_BASE_URL,
    model: env.CJH_MODEL,
  };
  const chosen = [settings, variables, flags].reduce<Choice>(layered, {});
  const named = settings.models?.[chosen.model ?? ""];
  const choice = named ? layered(chosen, { model: chosen.model, ...named }) : chosen;

  const given = presetOf(choice) ?? (choice.base_url ? COMPATIBLE : undefined);
  const byKey = given ? undefined : presetByKey(config);
  const preset = given ?? byKey ?? OPENAI;
  const url = choice.base_url ?? vendorVariable(config, preset, "BASE_URL");
  const baseUrl = checkedUrl(url ?? preset.baseUrl);

  const vendor = PRESETS.find((each) => vendorKey(config, each) && mayHaveVendorKey(config, each, baseUrl));
  const own = vendor && vendorKey(config, vendor);
  // A named model with its own server is not the one that the general keys were meant for.
  const general = named?.base_url ? [] : [env.CJH_API_KEY, own, storedKey(config, "api_key"), choice.api_key];
  const key = [named?.api_key, byKey && own, ...general, own].find((each) => each?.trim());
  if (!key && !url && preset.needsKey !== false) {
    const missing = `There is no key for ${preset.name}. Set ${keyVariable(preset)} or CJH_API_KEY.`;
    throw new CjhError("usage", given ? missing : NO_MODEL);
  }
  const spares = named?.base_url
    ? named.fallback_api_keys
    : [...spareKeys(config), ...(choice.fallback_api_keys ?? [])];
  const model = choice.model ?? preset.model;
  if (!model)
    throw new CjhError("usage", `Say which model to use at ${hostOf(baseUrl)}: set CJH_MODEL, or pass --model.`);
  return {
    preset,
    protocol: choice.provider_protocol ? protocolNamed(choice.provider_protocol) : preset.protocol,
    baseUrl,
    model,
    keys: [...new Set([...(key ? [key] : []), ...(spares ?? [])].map(cleanKey))],
    temperature: choice.temperature,
    topP: choice.top_p,
    maxTokens: choice.max_tokens,
    reasoningEffort: choice.reasoning_effort,
    extraBody: choice.extra_body,
  };
}

function presetByKey(config: Config): Preset | undefined {
  return (
    PRESETS.find((preset) => vendorVariable(config, preset, "API_KEY")) ??
    PRESETS.find((preset) => vendorKey(config, preset))
  );
}

function protocolNamed(typed: string): ProtocolName {
  const name = typed.toLowerCase().replace(/^openai$/, "chat");
  if (Object.hasOwn(PROTOCOLS, name)) return name as ProtocolName;
  throw new CjhError("usage", `There is no protocol ${typed}. Choose one of ${Object.keys(PROTOCOLS).join(", ")}.`);
}
