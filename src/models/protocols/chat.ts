import { isObject, type Json, type JsonObject } from "../../core/json.ts";
import type { AssistantMessage, Message, Usage } from "../../core/model.ts";
import { originOf } from "../connection.ts";
import type { Draft, DraftCall } from "../draft.ts";
import { ThinkTags } from "../think-tags.ts";
import { bearer, once, type Protocol, withList } from "./protocol.ts";

interface CallDelta {
  index?: number;
  id?: string;
  function?: { name?: string; arguments?: Json };
  extra_content?: Json;
}

interface Delta {
  content?: string | { text?: string }[];
  refusal?: string;
  reasoning_content?: string;
  reasoning?: string;
  tool_calls?: CallDelta[];
}

interface Chunk {
  choices?: { delta?: Delta; message?: Delta; finish_reason?: string }[];
  usage?: {
    prompt_tokens?: number;
    completion_tokens?: number;
    prompt_cache_hit_tokens?: number;
    cached_tokens?: number;
    prompt_tokens_details?: {
      cached_tokens?: number;
      cache_write_tokens?: number;
      cache_creation_input_tokens?: number;
    };
  };
}

/** OpenAI's Chat Completions, which most servers speak. */
export const chat: Protocol = {
  path: "/chat/completions",
  headers: bearer,

  writer(connection) {
    const origin = originOf(connection);
    const write = once((message) => JSON.stringify(wireMessage(message, origin)));
    return ({ system, tools, messages }) => {
      const fields = {
        model: connection.model,
        stream: true,
        stream_options: { include_usage: true },
        temperature: connection.temperature,
        top_p: connection.topP,
        max_tokens: connection.maxTokens,
        reasoning_effort: connection.reasoningEffort,
        ...connection.extraBody,
        tools: tools.length > 0 ? tools.map((spec) => ({ type: "function", function: spec })) : undefined,
      };
      const first = system ? [JSON.stringify({ role: "system", content: system })] : [];
      return withList(fields, "messages", first.concat(messages.map(write)));
    };
  },

  reader(draft) {
    const tags = new ThinkTags(draft);
    const byIndex = new Map<number, DraftCall>();
    return (event) => {
      const { choices, usage } = event as Chunk;
      if (usage) draft.usage = usageOf(usage);
      const choice = choices?.[0];
      if (!choice) return;
      const delta = choice.delta ?? choice.message ?? {};
      const field = delta.reasoning_content ? "reasoning_content" : "reasoning";
      if (typeof delta[field] === "string" && delta[field]) {
        draft.think(delta[field]);
        draft.extra = { field };
      }
      const content = Array.isArray(delta.content) ? delta.content.map(({ text }) => text).join("") : delta.content;
      tags.push(content || delta.refusal || "");
      for (const call of delta.tool_calls ?? []) readCall(draft, byIndex, call);
      if (choice.finish_reason) draft.stop(choice.finish_reason);
      if (choice.message && !choice.delta) draft.end();
    };
  },
};

function wireMessage(message: Message, origin: string): JsonObject {
  if (message.type === "user") return { role: "user", content: message.text };
  if (message.type === "result") return { role: "tool", tool_call_id: message.callId, content: message.text };
  const own = message.origin === origin;
  const calls = message.calls.map(({ id, name, args, extra }) => ({
    id,
    type: "function",
    function: { name, arguments: args },
    extra_content: own ? extra : undefined,
  }));
  return {
    role: "assistant",
    content: message.text || null,
    tool_calls: calls.length > 0 ? calls : undefined,
    ...(own ? reasoningFields(message) : {}),
  };
}

/** Reasoning goes back the way that it came. */
function reasoningFields({ extra, reasoning, text }: AssistantMessage): JsonObject {
  const field = isObject(extra) ? extra.field : undefined;
  if (field === "content") return { content: `<think>${reasoning}</think>${text}` };
  return typeof field === "string" ? { [field]: reasoning } : {};
}

/** A new id opens a new call; otherwise the index says which call this is; otherwise it is the last. */
function readCall(draft: Draft, byIndex: Map<number, DraftCall>, delta: CallDelta): void {
  const { id, index, function: { name, arguments: args } = {} } = delta;
  let call = typeof index === "number" ? byIndex.get(index) : draft.lastCall;
  const isAnother = (id && call?.id && id !== call.id && name) || (name && args && call?.whole);
  if (!call || isAnother) call = draft.openCall();
  if (typeof index === "number") byIndex.set(index, call);
  call.id ||= id ?? "";
  call.name ||= name ?? "";
  call.extra ??= delta.extra_content;
  draft.addArguments(call, typeof args === "string" ? args : args ? JSON.stringify(args) : "");
}

function usageOf(usage: NonNullable<Chunk["usage"]>): Usage {
  const details = usage.prompt_tokens_details;
  return {
    prompt: usage.prompt_tokens ?? 0,
    cached: details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens ?? 0,
    written: details?.cache_write_tokens ?? details?.cache_creation_input_tokens,
    completion: usage.completion_tokens ?? 0,
  };
}
