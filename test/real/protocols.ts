// Each protocol read a second time, apart from src/models, so that what cjh reports can be held against the wire.

const dataOf = (stream) => [...stream.matchAll(/^data: (\{.*)$/gm)].map(([, json]) => JSON.parse(json));
const ofType = (list, wanted) => list.filter(({ type }) => type === wanted);
const joined = (list, field) => list.map((each) => each[field] ?? "").join("");
const textOf = (content) => (typeof content === "string" ? content : joined(content ?? [], "text"));

const SAMPLING = { temperature: 0, max_tokens: 200 };

const sentAsMessages = ({ messages, tools }) => ({
  history: messages,
  tools: tools.map((tool) => tool.function),
  calls: messages.flatMap((message) => message.tool_calls ?? []).map(({ id }) => id),
  results: messages
    .filter(({ role }) => role === "tool")
    .map(({ tool_call_id, content }) => ({ id: tool_call_id, text: content })),
});

export const chat = {
  name: "chat",
  path: "/v1/chat/completions",
  settings: { ...SAMPLING, extra_body: { seed: 1 } },
  sent: sentAsMessages,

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
      text: joined(deltas, "content"),
      reasoning: deltas.map((delta) => delta.reasoning_content ?? delta.reasoning ?? "").join(""),
      calls: calls.map((call) => ({ ...call, args: JSON.parse(call.args) })),
      prompt: usage.prompt_tokens,
      cached: usage.prompt_tokens_details?.cached_tokens ?? 0,
      completion: usage.completion_tokens,
    };
  },
};

export const responses = {
  name: "responses",
  path: "/v1/responses",
  settings: { ...SAMPLING, extra_body: { seed: 1 } },

  sent: ({ instructions, input, tools }) => ({
    history: [instructions, ...input],
    tools,
    calls: ofType(input, "function_call").map(({ call_id }) => call_id),
    results: ofType(input, "function_call_output").map(({ call_id, output }) => ({ id: call_id, text: output })),
  }),

  received(stream) {
    const events = dataOf(stream);
    const deltas = (kind) => joined(ofType(events, `response.${kind}.delta`), "delta");
    const [{ response }] = ofType(events, "response.completed");
    const { output, usage } = response;
    return {
      text: deltas("output_text"),
      reasoning: deltas("reasoning_text") + deltas("reasoning_summary_text"),
      calls: ofType(output, "function_call").map(({ call_id, name, arguments: args }) => ({
        id: call_id,
        name,
        args: JSON.parse(args),
      })),
      prompt: usage.input_tokens,
      cached: usage.input_tokens_details?.cached_tokens ?? 0,
      completion: usage.output_tokens,
    };
  },
};

export const anthropic = {
  name: "anthropic",
  path: "/v1/messages",
  settings: { ...SAMPLING, extra_body: { seed: 1 } },

  sent({ system, messages, tools }) {
    // Cache marks move forward with each request, and are no part of the prefix.
    const blocks = messages.flatMap(({ role, content }) =>
      content.map(({ cache_control: _, ...block }) => ({ role, ...block })),
    );
    return {
      history: [textOf(system), ...blocks],
      tools,
      calls: ofType(blocks, "tool_use").map(({ id }) => id),
      results: ofType(blocks, "tool_result").map(({ tool_use_id, content }) => ({
        id: tool_use_id,
        text: textOf(content),
      })),
    };
  },

  received(stream) {
    const events = dataOf(stream);
    const deltas = ofType(events, "content_block_delta").map(({ index, delta }) => ({ index, ...delta }));
    const deltasOf = (block) => deltas.filter(({ index }) => index === block.index);
    const blocks = ofType(events, "content_block_start").map(({ index, content_block }) => ({
      index,
      ...content_block,
    }));
    const usage = Object.assign({}, ...events.map((event) => event.usage ?? event.message?.usage));
    const cached = usage.cache_read_input_tokens ?? 0;
    return {
      text: joined(deltas, "text"),
      reasoning: joined(deltas, "thinking"),
      calls: ofType(blocks, "tool_use").map((block) => ({
        id: block.id,
        name: block.name,
        args: JSON.parse(joined(deltasOf(block), "partial_json")),
      })),
      prompt: usage.input_tokens + cached + (usage.cache_creation_input_tokens ?? 0),
      cached,
      completion: usage.output_tokens,
    };
  },
};

export const ollama = {
  name: "ollama",
  path: "/api/chat",
  settings: { ...SAMPLING, extra_body: { options: { seed: 1 } } },
  sent: sentAsMessages,

  received(stream) {
    const lines = Bun.JSONL.parse(stream);
    const messages = lines.map(({ message }) => message);
    const last = lines.find(({ done }) => done);
    return {
      text: joined(messages, "content"),
      reasoning: joined(messages, "thinking"),
      calls: messages
        .flatMap((message) => message.tool_calls ?? [])
        .map(({ id, function: { name, arguments: args } }) => ({ id, name, args })),
      prompt: last.prompt_eval_count,
      cached: last.prompt_eval_cached_count ?? 0,
      completion: last.eval_count,
    };
  },
};
