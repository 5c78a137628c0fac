import { assertEqual, createFixture, errorResponse } from "./fixture.ts";

const link = (name, more) => ({ name, mime: "image/png", url: `https://files.invalid/${name}`, ...more });
const whole = (body) => ({ pieces: [JSON.stringify(body, null, 1)] });
const noteOf = (name) => `\n[Not shown, since its link has expired or is broken: ${name}]`;

const WHOLE = {
  chat: whole({ choices: [{ message: { content: "ok" }, finish_reason: "stop" }] }),
  anthropic: whole({ type: "message", content: [{ type: "text", text: "ok" }], stop_reason: "end_turn" }),
  responses: whole({
    object: "response",
    status: "completed",
    output: [{ type: "message", content: [{ text: "ok" }] }],
  }),
  ollama: whole({ message: { content: "ok" }, done: true }),
};

export const requests = {
  async "parameters, extra fields and headers reach the wire, and nothing else does"(engine) {
    const options = {
      apiKey: "k\n",
      headers: { "x-team": "a" },
      parameters: { maxTokens: 99, extraBody: { seed: 7 } },
    };
    const { agent, requests } = createFixture(engine, [], options);
    await agent.session({ model: "other", parameters: { topP: 0.5 } }).send("Hi");
    const { signal, stream_options, messages, ...rest } = requests[0];
    assertEqual(rest, {
      ...{ model: "other", top_p: 0.5, max_tokens: 99, stream: true, seed: 7 },
      url: "https://llm.invalid/v1/chat/completions",
      headers: { "content-type": "application/json", authorization: "Bearer k", "x-team": "a" },
    });
  },

  async "settings merge field by field, and a header replaces the usual one"(engine) {
    const options = {
      apiKey: "k",
      headers: { Authorization: "Own" },
      parameters: { temperature: 1, extraBody: { a: 1 } },
    };
    const { agent, requests } = createFixture(engine, [], options);
    const session = agent.session({ parameters: { temperature: undefined, maxTokens: 9, extraBody: { b: 2 } } });
    session.configure({ parameters: { topP: 0.5 } });
    await session.send("Hi");
    const { temperature, max_tokens, top_p, a, b, headers } = requests[0];
    assertEqual(
      [temperature, max_tokens, top_p, a, b, Object.values(headers)],
      [1, 9, 0.5, 1, 2, ["application/json", "Own"]],
    );
  },

  async "stream: false takes a reply and its calls in one piece"(engine) {
    const message = { content: null, tool_calls: [{ id: "a", function: { name: "t", arguments: "{}" } }] };
    const options = { parameters: { stream: false }, tools: [engine.library.tool({ name: "t", run: () => "r" })] };
    const { session, requests, sent } = createFixture(
      engine,
      [whole({ choices: [{ message, finish_reason: "tool_calls" }] }), WHOLE.chat],
      options,
    );
    const heard = [];
    await session.send("Hi", { onText: (text) => heard.push(text) });
    assertEqual(
      [heard, sent(), requests[0].stream, "stream_options" in requests[0]],
      [["ok"], ["Hi", "call t", "r"], false, false],
    );
  },

  async "files go by URL or by their bytes, and one that has expired becomes a note"(engine) {
    const fixture = createFixture(engine, []);
    const files = [link("a", { expiresAt: fixture.now + 1000 }), { mime: "image/gif", data: "AAAA" }];
    const [byUrl, byBytes] = [files[0].url, "data:image/gif;base64,AAAA"].map((url) => ({
      type: "image_url",
      image_url: { url },
    }));
    const { json } = await fixture.session.send("Look", { files });
    assertEqual(fixture.sent()[0], [{ type: "text", text: "Look" }, byUrl, byBytes]);
    fixture.now += 1000;
    fixture.session.restore(json);
    await fixture.session.send("Again");
    assertEqual(fixture.sent()[0], [{ type: "text", text: `Look${noteOf("a")}` }, byBytes]);
  },
};

export const protocols = {
  async "a link that the provider cannot fetch becomes a note, once, and the others stay"(engine) {
    for (const [dead, said] of [
      ["b", "Error while downloading https://files.invalid/b."],
      ["a", "Failed to download multimodal content"],
      ["b", "Failed to download multimodal content"],
    ]) {
      const script = ({ messages }, index) =>
        index > 0 && JSON.stringify(messages).includes(`invalid/${dead}`) ? errorResponse(400, said) : "ok";
      const { session, requests, sent } = createFixture(engine, script);
      await session.send("Look", { files: [link("a"), link("b")] });
      const notices = [];
      await session.send("Again", { onNotice: (text) => notices.push(text) });
      const before = requests.length;
      await session.send("And again");
      assertEqual(
        [sent()[0][0].text, sent()[0].length, requests.length - before, notices.length],
        [`Look${noteOf(dead)}`, 2, 1, 1],
      );
    }
  },

  async "a passing failure costs no link, and a refused file no other"(engine) {
    const script = ({ messages }, index) =>
      index === 0
        ? errorResponse(502, "upstream: fetch failed")
        : JSON.stringify(messages).includes("text/csv")
          ? errorResponse(400, "Invalid")
          : "ok";
    const { session, sent } = createFixture(engine, script);
    await session.send("One", { files: [link("a")] });
    await session.send("Two", { files: [link("b"), { name: "c.csv", mime: "text/csv", data: "AAAA" }] });
    assertEqual([sent()[0].length, sent()[2].length, sent()[2][0].text.endsWith("c.csv]")], [2, 2, true]);
  },

  async "each branch of a union reaches the model"(engine) {
    const branch = (op, more) => ({
      properties: { op: { const: op }, ...more },
      required: ["op", ...Object.keys(more)],
    });
    const schema = { oneOf: [branch("read", { path: { type: "string" } }), branch("list", {})] };
    const { session, requests } = createFixture(engine, [], {
      tools: [engine.library.tool({ name: "t", schema, run() {} })],
    });
    await session.send("Hi");
    assertEqual(requests[0].tools[0].function.parameters, {
      type: "object",
      properties: { op: { anyOf: [{ const: "read" }, { const: "list" }] }, path: { type: "string" } },
      required: ["op"],
    });
  },

  async "a conversation moves across the protocols with its calls and links, and leaves its key behind"(engine) {
    const tools = [engine.library.tool({ name: "t", run: () => "结果" })];
    const script = ({ url }, index) =>
      index < 2
        ? [[["t"]], "first"][index]
        : WHOLE[{ messages: "anthropic", responses: "responses", chat: "ollama" }[url.split("/").at(-1)] ?? "chat"];
    const { session, agentWith, requests } = createFixture(engine, script, { tools, apiKey: "secret" });
    await session.send("Look", { files: [link("a"), link("b", { mime: "application/pdf" })] });
    const forms = {
      anthropic: [
        '{"type":"image","source":{"type":"url","url":"https://files.invalid/a"}}',
        '"document","source":{"type":"url"',
      ],
      responses: [
        '"input_image","image_url":"https://files.invalid/a"',
        '"input_file","file_url":"https://files.invalid/b"',
      ],
      ollama: ["a is not shown"],
      chat: ['"file_data":"https://files.invalid/b"'],
    };
    for (const [protocol, parts] of Object.entries(forms)) {
      session.configure({}, agentWith({ protocol, tools, parameters: { stream: false } }));
      const { reply } = await session.send(protocol);
      const text = JSON.stringify(requests.at(-1));
      const missing = [...parts, "结果", "first", '"stream":false'].filter((part) => !text.includes(part));
      assertEqual([reply, missing, text.includes("secret")], ["ok", [], false]);
    }
  },

  async "a provider's name fills in its address, protocol and model"(engine) {
    const { agentWith, requests } = createFixture(engine, ({ input }) => (input ? WHOLE.responses : "ok"));
    for (const provider of ["DeepSeek", "openai"])
      await agentWith({ provider, baseUrl: undefined, model: undefined }).session().send("Hi");
    assertEqual(
      requests.map(({ url, model }) => [url, !!model]),
      [
        ["https://api.deepseek.com/v1/chat/completions", true],
        ["https://api.openai.com/v1/responses", true],
      ],
    );
  },
};
