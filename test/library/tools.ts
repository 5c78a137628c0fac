import { assertContains, assertEqual, createFixture, failureOf } from "./fixture.ts";

const resultsIn = ({ requests }) =>
  requests.at(-1).messages.flatMap(({ role, content }) => (role === "tool" ? content : []));

export const tools = {
  async "a tool needs only a name and a function, and any value comes back whole"(engine) {
    const values = ["text", { a: [1] }, 0, undefined, "长".repeat(50_000)];
    const give = engine.library.tool({ name: "give", run: async ({ at }) => values[at] });
    const fail = engine.library.tool({ name: "fail", run: () => Promise.reject({ message: "db down" }) });
    const fixture = createFixture(engine, [[...values.map((_, at) => ["give", { at }]), ["fail"], ["other"]]], {
      tools: [give, fail],
    });
    await fixture.session.send("Go");
    assertEqual(fixture.requests[0].tools[0].function, {
      name: "give",
      description: "",
      parameters: { type: "object", properties: {} },
    });
    assertEqual(resultsIn(fixture).slice(0, 5), ["text", '{"a":[1]}', "0", "(no output)", values[4]]);
    assertEqual(resultsIn(fixture)[5], "db down");
    assertContains(resultsIn(fixture)[6], "There is no tool other");
  },

  async "a JSON Schema is checked at any depth, and slips are mended"(engine) {
    const point = {
      type: "object",
      properties: { x: { type: "integer" }, tag: { enum: ["a", "b"] } },
      required: ["x"],
    };
    const schema = {
      type: "object",
      properties: { points: { type: "array", items: point }, note: { type: "string" } },
    };
    const calls = [{ points: '[{"x":"1"}]', note: null }, { points: [{ x: 1.5 }, { tag: "c" }, { x: 1, tag: null }] }];
    const draw = engine.library.tool({ name: "draw", schema, run: (args) => args });
    const fixture = createFixture(engine, [calls.map((args) => ["draw", args])], { tools: [draw] });
    await fixture.session.send("Go");
    const [mended, refused] = resultsIn(fixture);
    assertEqual(mended, '{"points":[{"x":1}]}');
    assertContains(
      refused,
      "points.0.x must be of type integer; points.1.x is missing; points.1.tag must be one of a, b. draw takes",
    );
  },

  async "nothing but its choices passes an enum, and no number loses digits"(engine) {
    const schema = {
      type: "object",
      properties: { unit: { enum: ["c", [1]] }, id: { type: "integer" } },
      required: ["unit"],
    };
    const calls = [{ unit: [1] }, { unit: null }, { unit: ["c"] }, { unit: "c", id: "12345678901234567891" }];
    const fixture = createFixture(engine, [calls.map((args) => ["t", args])], {
      tools: [engine.library.tool({ name: "t", schema, run: () => "ran" })],
    });
    await fixture.session.send("Go");
    assertEqual(
      resultsIn(fixture).map((text) => text.split(/ (?:be|takes)/)[0]),
      ["ran", "unit is missing. t", "unit must", "id must"],
    );
  },

  async "a Standard Schema checks and transforms, and must say what the model is sent"(engine) {
    const validate = async ({ n }) =>
      n > 0 ? { value: { n: n * 2 } } : { issues: [{ message: "too small", path: [{ key: "n" }] }] };
    const parameters = { type: "object", properties: { n: { type: "number" } } };
    const make = (more, rest) =>
      engine.library.tool({
        name: "twice",
        schema: { "~standard": { validate, ...more } },
        run: ({ n }) => n,
        ...rest,
      });
    assertContains((await failureOf(make)).message, "gives no JSON Schema");
    for (const twice of [
      make({ jsonSchema: { input: () => ({ $schema: "x", ...parameters }) } }),
      make({}, { parameters }),
    ]) {
      const fixture = createFixture(
        engine,
        [
          [
            ["twice", { n: 2 }],
            ["twice", { n: 0 }],
          ],
        ],
        { tools: [twice] },
      );
      await fixture.session.send("Go");
      assertEqual([fixture.requests[0].tools[0].function.parameters, resultsIn(fixture)[0]], [parameters, "4"]);
      assertContains(resultsIn(fixture)[1], "n: too small");
    }
  },

  async "tools run one at a time, unless they only read"(engine) {
    for (const [readOnly, ms] of [
      [false, 300],
      [true, 100],
    ]) {
      const wait = engine.library.tool({ name: "wait", readOnly, run: () => fixture.sleep(100) });
      const fixture = createFixture(engine, [[1, 2, 3].map((n) => ["wait", { n }])], { tools: [wait] });
      assertEqual((await fixture.session.send("Go")).summary.duration_ms, ms);
    }
  },

  async "a turn has 5 rounds of tools, and the calls of one more never run"(engine) {
    for (const [toolRounds, most] of [
      [undefined, 5],
      [0, 0],
      [8, 8],
    ]) {
      let runs = 0;
      const options = {
        tools: [engine.library.tool({ name: "again", readOnly: true, run: () => ++runs })],
        toolRounds,
      };
      const enough = createFixture(engine, (_, index) => (index < most ? [["again", { index }]] : "Finished"), options);
      assertEqual([(await enough.session.send("Go")).reply, runs], ["Finished", most]);
      const { session } = createFixture(engine, (_, index) => [["again", { index }]], options);
      assertEqual([(await failureOf(() => session.send("Go"))).code, runs, session.messages], ["limit", 2 * most, []]);
    }
  },
};
