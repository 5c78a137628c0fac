// Each protocol read a second time, apart from src/models, so that what cjh reports can be held against the wire.

const dataOf = (stream) => [...stream.matchAll(/^data: (\{.*)$/gm)].map(([, json]) => JSON.parse(json));

export const chat = {
  name: "chat",
  path: "/v1/chat/completions",
  settings: { temperature: 0, max_tokens: 200, extra_body: { seed: 1 } },

  sent: ({ messages, tools }) => ({
    history: messages,
    tools: tools.map((tool) => tool.function.name),
    results: messages
      .filter(({ role }) => role === "tool")
      .map(({ tool_call_id, content }) => ({ id: tool_call_id, text: content })),
  }),

  received(stream) {
    const chunks = dataOf(stream);
    const deltas = chunks.flatMap(({ choices }) => choices.map(({ delta }) => delta));
    const calls = [];
    for (const { index, id, function: part } of deltas.flatMap((delta) => delta.tool_calls ?? [])) {
      calls[index] ??= { id, name: part.name, args: "" };
      calls[index].args += part.arguments ?? "";
    }
    const { usage } = chunks.findLast((chunk) => chunk.usage);
    return {
      text: deltas.map((delta) => delta.content ?? "").join(""),
      reasoning: deltas.map((delta) => delta.reasoning_content ?? delta.reasoning ?? "").join(""),
      calls: calls.map((call) => ({ ...call, args: JSON.parse(call.args) })),
      prompt: usage.prompt_tokens,
      cached: usage.prompt_tokens_details?.cached_tokens ?? 0,
      completion: usage.completion_tokens,
    };
  },
};
