// library/ holds the public entries of the package `cjh-core`, and this file is the main one. `createAgent` joins a
// model from models/ to the loop in core/. `AgentSession` adds callbacks, rollback and a window of messages, `tool`
// defines a tool, and `platformHost` supplies HTTP and timers. The other entries are `chat.ts`, `toolkit.ts` and
// `mcp/`.

export type { Compactor } from "../core/compaction/compactor.ts";
export type { CompactionSettings } from "../core/compaction/settings.ts";
export type { Preset } from "../models/presets.ts";
export * from "./common.ts";
export { createAgent } from "./full-agent.ts";
