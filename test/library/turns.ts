import {
  assertContains,
  assertEqual,
  createFixture,
  delta,
  errorResponse,
  failureOf,
  hangingReply,
  never,
} from "./fixture.ts";

export const turns = {
  async "a turn is awaited, iterated and heard alike"(engine) {
    const echo = engine.library.tool({ name: "echo", run: ({ text }) => text });
    const thinking = {
      pieces: [delta({ reasoning_content: "hm" }), delta({ content: "你好 " }), delta({ content: "😀" }, "stop")],
    };
    const { agent } = createFixture(engine, [[["echo", { text: "hi" }]], thinking], { tools: [echo] });
    const heard = [];
    const turn = agent.session({ onDone: ({ reply }) => heard.push(`done ${reply}`) }).send("Go", {
      onText: (text) => heard.push(text),
      onReasoning: (text) => heard.push(`(${text})`),
      onToolCall: ({ name, args }) => heard.push(`${name} ${args.text}`),
      onRound: () => heard.push("round"),
    });
    const types = [];
    for await (const { type } of turn) types.push(type);
    assertEqual(types, [
      "user_message",
      "round",
      "tool_start",
      "tool_result",
      "reasoning",
      "delta",
      "delta",
      "round",
      "done",
    ]);
    assertEqual(heard, ["round", "echo hi", "(hm)", "你好 ", "😀", "round", "done 你好 😀"]);
    const { reply, summary } = await turn;
    assertEqual([reply, summary.rounds, summary.tools], ["你好 😀", 2, 1]);
  },

  async "iterating after the end misses nothing"(engine) {
    const turn = createFixture(engine, ["one two three"]).session.send("Go");
    await turn;
    let text = "";
    for await (const event of turn) if (event.type === "delta") text += event.text;
    assertEqual(text, "one two three");
  },

  async "sessions of one agent run at once and keep apart"(engine) {
    const who = engine.library.tool({ name: "who", run: (_, { sessionId }) => sessionId });
    const fixture = createFixture(
      engine,
      async ({ messages, temperature }) => {
        await fixture.sleep(100 - temperature);
        return messages.length === 2 ? [["who"]] : `${messages[0].content} ${messages[3].content} ${temperature}`;
      },
      { tools: [who] },
    );
    const began = fixture.now;
    const sessions = [1, 2, 3].map((n) =>
      fixture.agent.session({ id: `s${n}`, system: `S${n}`, parameters: { temperature: n } }),
    );
    const results = await Promise.all(sessions.map((session) => session.send("Go")));
    assertEqual([results.map(({ reply }) => reply), fixture.now - began], [["S1 s1 1", "S2 s2 2", "S3 s3 3"], 198]);
  },

  async "a busy session refuses a second turn, and the first goes on"(engine) {
    const { session } = createFixture(engine, ["one"]);
    const first = session.send("1");
    for (const work of [() => session.send("2"), () => session.clear(), () => session.restore([])])
      assertEqual((await failureOf(work)).code, "busy");
    assertEqual([(await first).reply, session.messages.length], ["one", 2]);
  },

  async "a new turn may start from the done callback, or from the done event"(engine) {
    const { session, sent } = createFixture(engine, ["one", "two", "three"]);
    const second = await new Promise((resolve) =>
      session.send("1", { onDone: () => session.send("2", { onDone: resolve }) }),
    );
    assertEqual([second.reply, sent()], ["two", ["1", "one", "2"]]);
    let next;
    const stop = session.subscribe(({ type }) => {
      if (type !== "done") return;
      stop();
      next = session.send("4");
    });
    const heard = [];
    await session.send("3", { onText: (text) => heard.push(text) });
    const types = [];
    for await (const { type } of next) types.push(type);
    assertEqual([heard, types], [["three"], ["user_message", "delta", "round", "done"]]);
  },

  async "listeners that throw or reject break nothing, and are logged"(engine) {
    const { session, faults } = createFixture(engine, ["fine"]);
    const broken = () => JSON.parse("{");
    const { reply } = await session.send("Go", { onText: broken, onRound: async () => broken(), onDone: broken });
    assertEqual([reply, faults.length, (await session.send("Again")).reply], ["fine", 3, "Done."]);
  },

  async "a failed turn is rolled back whole"(engine) {
    const note = engine.library.tool({ name: "note", run: (_, context) => context.note("k", "a note") });
    const { session, sent } = createFixture(engine, ["one", [["note"]], errorResponse(401, "Bad key")], {
      tools: [note],
    });
    const first = await session.send("1");
    let done;
    const error = await failureOf(() => session.send("2", { onDone: (result) => (done = result) }));
    assertEqual(
      [error instanceof engine.library.CjhError, error.code, done.finishReason, done.json],
      [true, "auth", "error", ""],
    );
    const third = await session.send("3");
    assertEqual(sent(), ["1", "one", "3"]);
    session.restore([first.json, third.json]);
    assertEqual(
      session.messages.map(({ text }) => text),
      ["1", "one", "3", "Done."],
    );
  },

  async "a failure ends an iteration by throwing"(engine) {
    const error = await failureOf(async () => {
      for await (const _ of createFixture(engine, [errorResponse(402, "No credit")]).session.send("Go"));
    });
    assertEqual([error.code, error.retryable], ["quota", false]);
  },

  async "a cancelled turn is rolled back, fires no done, and the next starts at once"(engine) {
    const { session, sent, requests, timers, sleep } = createFixture(engine, [hangingReply("par"), "two"]);
    const heard = [];
    let second;
    const first = session.send("1", {
      onText(text) {
        heard.push(text);
        session.cancel();
        assertEqual([session.busy, session.messages], [false, []]);
        second = session.send("2");
      },
      onDone: () => heard.push("done"),
    });
    assertEqual([(await failureOf(() => first)).code, (await second).reply], ["cancelled", "two"]);
    await sleep(1);
    assertEqual([heard, sent(), requests[0].signal.aborted, timers.size], [["par"], ["2"], true, 0]);
  },

  async "a cancel at any moment leaves no trace, even of a tool that ignores it"(engine) {
    for (let ticks = 0, isCancelled = true; isCancelled; ticks += 3) {
      const slow = engine.library.tool({ name: "slow", run: (_, context) => context.note("k", "late") });
      const fixture = createFixture(
        engine,
        ({ messages }) => (messages.at(-1).content === "1" ? [["slow"], ["slow"]] : "ok"),
        {
          tools: [slow],
        },
      );
      const { session } = fixture;
      session.send("1");
      for (let tick = 0; tick < ticks; tick++) await 0;
      isCancelled = session.busy;
      session.cancel();
      const types = [];
      session.subscribe(({ type }) => types.push(type));
      const { json } = await session.send("2");
      await fixture.sleep(1000);
      if (!isCancelled) continue;
      assertEqual(
        [session.messages.map(({ text }) => text), types],
        [
          ["2", "ok"],
          ["user_message", "delta", "round", "done"],
        ],
      );
      assertEqual(
        JSON.parse(json).entries.map(({ type }) => type),
        ["setup", "user", "assistant"],
      );
    }
  },

  async "a signal cancels, as does leaving the loop, and neither touches a later turn"(engine) {
    const { session } = createFixture(engine, [hangingReply("a"), hangingReply("b"), "three", "four"]);
    const [early, late] = [engine.library.plainCanceller(), engine.library.plainCanceller()];
    assertEqual(
      (await failureOf(() => session.send("1", { signal: early.signal, onText: () => early.abort() }))).code,
      "cancelled",
    );
    for await (const { type } of session.send("2")) if (type === "delta") break;
    await session.send("3", { signal: late.signal });
    const fourth = session.send("4");
    late.abort();
    assertEqual([(await fourth).reply, session.messages.length], ["four", 4]);
  },

  async "a turn that a listener cancels is heard no further"(engine) {
    const { session } = createFixture(engine, [hangingReply("a")]);
    session.subscribe(({ type }) => type === "delta" && session.cancel());
    const heard = [];
    for await (const { type } of session.send("1", { onText: (text) => heard.push(text) })) heard.push(type);
    assertEqual(heard, ["user_message", "done"]);
  },

  async "keepUnfinished keeps what a cancelled turn had"(engine) {
    const { session, sent } = createFixture(engine, [hangingReply("par")], { keepUnfinished: true });
    await failureOf(() => session.send("1", { onText: () => session.cancel() }));
    const { json } = await session.send("2");
    assertEqual(sent(), ["1", "par", "2"]);
    session.restore(json);
    assertEqual(session.messages.length, 4);
  },

  async "60 s of silence is a timeout, which can be set"(engine) {
    for (const [timeoutMs, seconds] of [
      [undefined, 60],
      [5000, 5],
    ]) {
      const fixture = createFixture(engine, () => ({ pieces: [never] }), { timeoutMs });
      const began = fixture.now;
      assertEqual(
        [(await failureOf(() => fixture.session.send("Go"))).code, fixture.now - began],
        ["timeout", seconds * 1000],
      );
    }
  },

  async "a time limit ends a tool that hangs"(engine) {
    const fixture = createFixture(engine, [[["hang"]]], {
      tools: [engine.library.tool({ name: "hang", run: never })],
      limits: { ms: 9000 },
    });
    const began = fixture.now;
    assertEqual(
      [(await failureOf(() => fixture.session.send("Go"))).code, fixture.now - began, fixture.session.messages],
      ["limit", 9000, []],
    );
  },

  async "a failure that may pass is retried twice, but no text is ever shown twice"(engine) {
    const busy = createFixture(engine, () => errorResponse(503, "Busy"));
    assertEqual([(await failureOf(() => busy.session.send("Go"))).code, busy.requests.length], ["server", 3]);
    const { session, requests } = createFixture(engine, [
      errorResponse(429, "Slow"),
      { pieces: [delta({ content: "half" })] },
    ]);
    const heard = [];
    const error = await failureOf(() => session.send("Go", { onText: (text) => heard.push(text) }));
    assertEqual([error.code, error.retryable, heard, requests.length], ["incomplete", true, ["half"], 2]);
  },

  async "sessions that meet a dead key together all move to the good one"(engine) {
    const script = ({ headers }) => (headers.authorization === "Bearer good" ? "ok" : errorResponse(401, "No"));
    const { agent } = createFixture(engine, script, {
      apiKey: ["dead", "good", "dead too", undefined].map((key) => key?.replace(" ", "")),
    });
    const results = await Promise.all([1, 2, 3].map(() => agent.session().send("Go")));
    assertEqual(
      [...results, await agent.session().send("Go")].map(({ reply }) => reply),
      ["ok", "ok", "ok", "ok"],
    );
  },

  async "neither an error nor a session shows a key"(engine) {
    const script = ({ headers }) => errorResponse(401, `Bad: ${JSON.stringify(headers)}`);
    const { session } = createFixture(engine, script, {
      apiKey: "secret-one",
      headers: { "X-Key": "Token secret-two" },
    });
    const error = await failureOf(() => session.send("a secret question"));
    assertEqual(JSON.stringify([error, error.message, session.options]).includes("secret"), false);
  },

  async "a host may be a class, and may leave parts out"(engine) {
    const { host, requests } = createFixture(engine, []);
    class Own {
      log = undefined;
    }
    for (const name of ["http", "after", "canceller"]) Own.prototype[name] = host[name];
    await engine.library
      .createAgent({ baseUrl: "https://llm.invalid", model: "m", host: new Own() })
      .session()
      .send("Go");
    assertEqual(requests.length, 1);
  },

  async "a turn is busy until its done event"(engine) {
    const { session, faults } = createFixture(engine, [errorResponse(401, "No")]);
    session.subscribe(({ type }) => type === "error" && session.send("Again"));
    await failureOf(() => session.send("Go"));
    assertContains(faults, "A turn is running");
  },

  async "a time limit ends a briefing that hangs"(engine) {
    const { session } = createFixture(engine, [], { brief: never, keepUnfinished: true, limits: { ms: 100 } });
    assertEqual((await failureOf(() => session.send("Go"))).code, "limit");
  },

  async "a reply that maxTokens cuts ends the turn, and says so"(engine) {
    const { session, requests } = createFixture(engine, [{ pieces: [delta({ content: "Once upon" }, "length")] }]);
    const { reply, cut } = await session.send("Go");
    assertEqual([reply, cut, requests.length, (await session.send("Go")).cut], ["Once upon", true, 1, false]);
  },

  async "no piece of text is half a character"(engine) {
    const pieces = ["a\ud83d", "\ude00b"].map((content) => delta({ content }));
    const heard = [];
    await createFixture(engine, [{ pieces: [...pieces, delta({}, "stop")] }]).session.send("Go", {
      onText: (text) => heard.push(text),
    });
    assertEqual(heard, ["a", "😀b"]);
  },

  async "mistakes in the options are named"(engine) {
    const { agentWith, session } = createFixture(engine, []);
    const twin = engine.library.tool({ name: "twin", run() {} });
    const mistakes = [
      [() => agentWith({ baseUrl: "api.example.com" }), "baseUrl"],
      [() => agentWith({ model: "" }), "model"],
      [() => engine.library.createAgent(), "baseUrl"],
      [() => agentWith({ baseUrl: "https://me:password@llm.invalid" }), "password"],
      [() => agentWith({ apiKey: "one\ntwo" }), "apiKey"],
      [() => agentWith({ apiKey: "“key”" }), "apiKey"],
      [() => session.configure({ limits: { ms: Number.NaN } }), "limits"],
      [() => session.send("Hi", { signal: engine.library.plainCanceller() }), "signal"],
      [() => engine.library.tool({ name: "bare", schema: { a: { "~standard": {} } }, run() {} }), "bare"],
      [
        () =>
          engine.library.tool({
            name: "date",
            schema: { "~standard": { jsonSchema: { input: () => null.x } } },
            run() {},
          }),
        "date",
      ],
      [() => agentWith({ protocol: "grpc" }), "protocol"],
      [() => agentWith({ provider: "nobody" }), "provider"],
      [() => agentWith({ parameters: { extraBody: { messages: [] } } }), "messages"],
      [() => session.configure({ parameters: { extraBody: { stream: false } } }), "stream"],
      [() => session.configure({ window: 0 }), "window"],
      [() => session.configure({ tools: [twin, twin] }), "twin"],
      [() => session.configure({ tools: [{ name: "plain", run() {} }] }), "tool()"],
      [() => engine.library.tool({ name: "two words", run() {} }), "name"],
      [() => session.send({ text: "Hi" }), "string"],
      [() => session.send("Hi", { files: [{ url: "https://files.invalid/a" }] }), "mime"],
    ];
    for (const [work, word] of mistakes) {
      const { code, message } = await failureOf(work);
      assertContains(`${code} ${message.includes(word)} ${message}`, "usage true");
    }
    assertEqual((await session.send("Hi")).reply, "Done.");
  },
};
