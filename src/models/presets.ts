import type { ProtocolName } from "./protocols/index.ts";

export interface Preset {
  name: string;
  /** Other names for it, which also start the names of its variables. */
  aliases?: readonly string[];
  protocol: ProtocolName;
  baseUrl: string;
  /** Other hosts of the same vendor, which may be sent its key. `*` stands for one or more labels. */
  hosts?: readonly string[];
  model: string;
  needsKey?: false;
}

/** Any other server. */
export const COMPATIBLE: Preset = { name: "compatible", protocol: "chat", baseUrl: "", model: "" };

export const OPENAI: Preset = {
  name: "openai",
  protocol: "chat",
  baseUrl: "https://api.openai.com/v1",
  model: "gpt-5.6",
};

export const PRESETS: readonly Preset[] = [
  OPENAI,
  { name: "deepseek", protocol: "chat", baseUrl: "https://api.deepseek.com/v1", model: "deepseek-flash" },
  {
    name: "glm",
    protocol: "chat",
    baseUrl: "https://open.bigmodel.cn/api/paas/v4",
    hosts: ["api.z.ai"],
    model: "glm-5.2",
  },
  {
    name: "dashscope",
    protocol: "chat",
    baseUrl: "https://dashscope.aliyuncs.com/compatible-mode/v1",
    hosts: ["dashscope-intl.aliyuncs.com", "dashscope-us.aliyuncs.com", "*.maas.aliyuncs.com"],
    model: "qwen-plus",
  },
];
