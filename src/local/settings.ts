import type { Connection } from "#cjh-core/toolkit";
import type { Settings } from "../config/schema.ts";

type Local = NonNullable<Settings["local"]>;

const DEFAULTS = {
  batch: 512,
  cache_type: "f16",
  temperature: 0.5,
  top_k: 40,
  top_p: 0.95,
  seed: 0,
  penalty_tokens: 256,
  repeat_penalty: 1.2,
  frequency_penalty: 0.5,
  presence_penalty: 0.3,
  thinking: false,
  saved_state_mb: 4096,
};
/** Sessions with tools use no penalties, because code is repetitive and a penalty would corrupt it. */
const NO_PENALTIES = { repeat_penalty: 1, frequency_penalty: 0, presence_penalty: 0 };
const PREFERRED_CONTEXT = { chat: 4096, tools: 32_768 };

export type LocalSettings = Local & { [Key in keyof typeof DEFAULTS]-?: NonNullable<Local[Key]> } & {
  /** The context size to use if none is set and memory allows. */
  preferredContext: number;
  maxTokens?: number;
};

/**
 * Merges the settings for a local model. In order of precedence: the named model's own, those under `local`, the
 * general ones, and the defaults.
 */
export function resolveLocalSettings(
  settings: Settings,
  connection: Partial<Connection>,
  hasTools: boolean,
): LocalSettings {
  const { temperature, topP: top_p, window: context, maxTokens } = connection;
  const layers = [
    { temperature: settings.temperature, top_p: settings.top_p },
    settings.local ?? {},
    { temperature, top_p, context },
  ];
  const set = layers.flatMap((layer) => Object.entries(layer)).filter(([, value]) => value !== undefined);
  const preferredContext = hasTools ? PREFERRED_CONTEXT.tools : PREFERRED_CONTEXT.chat;
  return {
    ...DEFAULTS,
    cache_type: "f16",
    ...Object.fromEntries(set),
    ...(hasTools && NO_PENALTIES),
    preferredContext,
    maxTokens,
  };
}
