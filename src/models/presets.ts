import type { JsonObject } from "../core/json.ts";

export type ProtocolName = "chat" | "responses" | "anthropic" | "ollama";

export interface Preset {
  name: string;
  /** Other names for it, which also start the names of its variables. */
  aliases?: readonly string[];
  protocol: ProtocolName;
  /** What the vendor's own host speaks better than gateways that imitate it. */
  ownProtocol?: ProtocolName;
  baseUrl: string;
  /** The base of its Anthropic Messages API, where that is another. */
  anthropicUrl?: string;
  /** Other hosts of the same vendor, which may be sent its key. `*` stands for one or more labels. */
  hosts?: readonly string[];
  model: string;
  needsKey?: false;
  /** Models that take no images. */
  blind?: RegExp;
  /** How long an unused prefix stays cached, at the most. */
  cacheMinutes?: number;
  /** Its dialect of Chat Completions. */
  chat?: Dialect;
}

export interface Dialect {
  /** Fields for every request. */
  body?: JsonObject;
  /** What turns reasoning off, in place of `reasoning_effort`, and what must go with that to turn it on. */
  off?: JsonObject;
  on?: JsonObject;
  /** The output limit is `max_completion_tokens`. */
  completionTokens?: boolean;
  /** Where every assistant message needs a `reasoning_content`, that of one which has none. */
  noReasoning?: string;
  /** What stands in for the signature of a call that another model made. */
  unsigned?: JsonObject;
}

/** Any other server. */
export const COMPATIBLE: Preset = { name: "compatible", protocol: "chat", baseUrl: "", model: "" };

export const OPENAI: Preset = {
  name: "openai",
  protocol: "chat",
  ownProtocol: "responses",
  baseUrl: "https://api.openai.com/v1",
  model: "gpt-6.1-sol",
  chat: { completionTokens: true },
};

export const OLLAMA: Preset = {
  name: "ollama",
  protocol: "ollama",
  baseUrl: "http://localhost:11434",
  hosts: ["ollama.com"],
  model: "qwen3.5",
  needsKey: false,
};

/** The edit tool that suits each family of models, by name, wherever it is served. Any other is given both. */
export const EDIT_TOOLS: readonly [family: RegExp, tool: "edit" | "hashline_edit"][] = [
  [/deepseek|kimi|moonshot|minimax/i, "edit"],
  // A model that runs on a laptop miscounts lines.
  [/gguf/i, "edit"],
  [/claude|gpt-[5-9]|gemini|glm-[5-9]/i, "hashline_edit"],
];

const THINKING_OFF = { thinking: { type: "disabled" } };

export const PRESETS: readonly Preset[] = [
  OPENAI,
  {
    name: "deepseek",
    protocol: "chat",
    baseUrl: "https://api.deepseek.com/v1",
    anthropicUrl: "https://api.deepseek.com/anthropic",
    model: "deepseek-flash",
    blind: /^deepseek-(v3|v4-pro|v4-flash$|chat|reasoner)/,
    cacheMinutes: 12 * 60,
    chat: { off: THINKING_OFF, noReasoning: "" },
  },
  {
    name: "glm",
    aliases: ["zhipu", "zhipuai", "zai"],
    protocol: "chat",
    baseUrl: "https://open.bigmodel.cn/api/paas/v4",
    anthropicUrl: "https://open.bigmodel.cn/api/anthropic",
    hosts: ["api.z.ai"],
    model: "glm-5.3",
    blind: /^glm-[\d.]+$/i,
    chat: { body: { tool_stream: true, thinking: { type: "enabled", clear_thinking: false } }, off: THINKING_OFF },
  },
  {
    name: "dashscope",
    aliases: ["qwen"],
    protocol: "chat",
    baseUrl: "https://dashscope.aliyuncs.com/compatible-mode/v1",
    hosts: ["dashscope-intl.aliyuncs.com", "dashscope-us.aliyuncs.com", "*.maas.aliyuncs.com"],
    model: "qwen3.7-plus",
    chat: { off: { enable_thinking: false }, on: { enable_thinking: true } },
  },
  {
    name: "anthropic",
    aliases: ["claude"],
    protocol: "anthropic",
    baseUrl: "https://api.anthropic.com/v1",
    model: "claude-sonnet-5-5",
    cacheMinutes: 5,
  },
  {
    name: "gemini",
    protocol: "chat",
    baseUrl: "https://generativelanguage.googleapis.com/v1beta/openai",
    model: "gemini-3.8-flash",
    chat: { unsigned: { google: { thought_signature: "skip_thought_signature_validator" } } },
  },
  {
    name: "kimi",
    aliases: ["moonshot"],
    protocol: "chat",
    baseUrl: "https://api.moonshot.cn/v1",
    anthropicUrl: "https://api.moonshot.cn/anthropic",
    hosts: ["api.moonshot.ai"],
    model: "kimi-k3",
    chat: { off: THINKING_OFF, noReasoning: "" },
  },
  {
    name: "openrouter",
    protocol: "chat",
    baseUrl: "https://openrouter.ai/api/v1",
    model: "anthropic/claude-sonnet-5.5",
    // Claude caches only when asked.
    chat: { body: { cache_control: { type: "ephemeral" } } },
  },
  OLLAMA,
];

/** Those that take a key. */
export const VENDORS: readonly Preset[] = /* @__PURE__ */ PRESETS.filter(({ needsKey }) => needsKey !== false);
