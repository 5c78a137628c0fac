import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { host, memorySession } from "../../../test/support/library.ts";
import { CjhError } from "../errors.ts";
import { promptTokens } from "../tokens.ts";

/** `out` is how many characters it prints. With a `path` it is a read, with `content` a write, and with `old_string` an edit. */
const tool = {
  name: "work",
  description: "",
  parameters: {},
  prepare: (args) => ({
    tool: "work",
    args,
    access: {},
    async run() {
      const { n, out = 0, path, content, tasks } = args;
      const text = `${path ?? `step ${n}`}\n${"0123456789 abcdefgh\n".repeat(out / 20)}`.trimEnd();
      const read = args.old_string
        ? { view: { path } }
        : path && !content && { view: { path, lines: [1, out] }, ifKnown: "unchanged" };
      return {
        content: text,
        maxChars: Infinity,
        ...read,
        diff: content && { path, unified_diff: "" },
        state: tasks && { tasks },
      };
    },
  }),
};
const work = (args) => [["work", args]];
const textOf = ({ messages }) => JSON.stringify(messages);
const breaksIn = (requests) =>
  requests.filter((request, at) => at > 0 && !textOf(request).startsWith(textOf(requests[at - 1]).slice(0, -1))).length;

function job(
  rounds,
  step,
  { summarise = () => "SUMMARY", facts = {}, refuse = () => false, ...options } = {},
  entries = [],
) {
  let round = 0;
  const answer = (request) => {
    if (refuse(request)) throw new CjhError("overflow", "Too long.");
    return request.purpose === "summary" ? summarise(request) : round < rounds ? step(round++) : "Done.";
  };
  const made = memorySession(answer, { tools: [tool], compaction: {}, ...options }, entries);
  Object.assign(made.session.options.model.facts, facts);
  const notices = [];
  made.session.subscribe(({ type, text }) => type === "notice" && notices.push(text));
  const of = (purpose) => made.requests.filter((request) => request.purpose === purpose);
  return { ...made, notices, turns: () => of("turn"), summaries: () => of("summary") };
}
const noisy = (n) => work({ n, out: 2000 });

describe("folding", () => {
  test("goes in batches, spares the newest ten rounds, and loses nothing", async () => {
    const { session, turns, spilled, summaries } = job(100, (n) =>
      work({ n, out: 2000, content: `body ${n} `.repeat(200) }),
    );
    await session.run("Go.");
    for (const { messages } of turns()) expect(messages.slice(-20).filter(({ folded }) => folded)).toEqual([]);
    const [, call, result] = turns().at(-1).messages;
    const whole = (text) => spilled.get(/\/spill\/\S+\.txt/.exec(text)[0]);
    expect([whole(result.text).length > 1990, whole(call.calls[0].args)]).toEqual([true, "body 0 ".repeat(200)]);
    expect([breaksIn(turns()) < 8, summaries()]).toEqual([true, []]);
  });

  test("waits longer where the cache is cheaper, and not at all where it has expired", async () => {
    const breaksAt = async (cached) => {
      const { session, turns } = job(80, noisy, { facts: { prices: { input: 1, cached, output: 4 } } });
      await session.run("Go.");
      return breaksIn(turns());
    };
    expect(await breaksAt(0.02)).toBeLessThan(await breaksAt(0.2));
    const first = job(13, noisy);
    await first.session.run("Go.");
    const foldedAfter = async (minutes) => {
      const later = job(
        0,
        noisy,
        { host: { ...host, now: () => host.now() + minutes * 60_000 }, facts: { cacheMs: 300_000 } },
        first.log,
      );
      await later.session.run("More.");
      return textOf(later.turns()[0]).match(/0123456789 abcdefgh"/g).length;
    };
    expect([await foldedAfter(1), await foldedAfter(6)]).toEqual([13, 9]);
  });

  test("keeps the view of a file in use, and drops bound reasoning after the first stub", async () => {
    const step = (n) =>
      n < 2 ? work({ path: `file${n}`, out: 2000 }) : n % 5 ? noisy(n) : work({ path: "file0", out: 20 });
    const { session, turns } = job(50, step);
    const { stream } = session.options.model;
    session.options.model.stream = async (request) => {
      const reply = await stream(request);
      return { ...reply, message: { ...reply.message, extra: "signed", bound: true } };
    };
    await session.run("Go.");
    const folded = turns().find(({ messages }) => messages.some((message) => message.folded)).messages;
    expect([folded[2].folded, folded[4].folded]).toEqual([undefined, true]);
    expect(folded.flatMap(({ extra }, at) => (extra ? [at] : []))).toEqual([1, 3]);
  });

  test("lists the old rounds of a turn that has ended, keeps a view in use, and loses nothing", async () => {
    const step = (n) =>
      n >= 20 && n % 5 === 0
        ? work({ path: "open", out: n === 20 ? 2000 : 20 })
        : work({ command: `run ${n}`, n, out: 400 });
    const first = job(40, step);
    await first.session.run("One.");
    expect(textOf(first.turns().at(-1))).not.toContain("Folded steps");
    const second = job(40, (n) => step(n + 45), {}, first.log);
    await second.session.run("Two.");
    const { messages } = second.turns().at(-1);
    const earlier = messages.slice(
      0,
      messages.findIndex(({ text }) => text === "Two."),
    );
    const listed = earlier.flatMap(({ note, text }) => (note === "steps" ? text : [])).join("\n");
    expect([earlier[0].text, earlier[3].text.length > 1990, earlier.at(-1).text, earlier.length < 20]).toEqual([
      "One.",
      true,
      "Done.",
      true,
    ]);
    expect(listed.match(/^> work run \d+$/gm).length).toBe(36);
    const spilled = new Map([...first.spilled, ...second.spilled]);
    const whole = (text) =>
      (text.match(/\/spill\/\S+\.txt/g) ?? []).map((path) => spilled.get(path) + whole(spilled.get(path))).join();
    expect(whole(listed).match(/step \d+\n0123/g).length).toBe(36);
    expect(job(0, step, {}, second.log).session.messages).toEqual(second.session.messages);
  });

  test("keeps what an old edit of a file in use wrote, but not what it replaced, also once its turn has ended", async () => {
    const [old_string, new_string] = ["was ".repeat(100), "is ".repeat(100)];
    const step = (n) =>
      n === 3 ? work({ path: "open", old_string, new_string }) : n % 5 ? noisy(n) : work({ path: "open", out: 0 });
    const first = job(40, (n) => (n === 0 ? noisy(n) : step(n)));
    await first.session.run("One.");
    const second = job(40, (n) => step(n + 40), {}, first.log);
    await second.session.run("Two.");
    const { messages } = second.turns().at(-1);
    const kept = messages
      .flatMap(({ calls = [] }) => calls.map(({ args }) => JSON.parse(args)))
      .find((args) => args.new_string);
    expect([kept.new_string, messages.some(({ note }) => note === "steps")]).toEqual([new_string, true]);
    const name = /^\[Folded: …(.*)\]$/.exec(kept.old_string)[1];
    expect([...first.spilled].find(([path]) => path.endsWith(name))[1]).toBe(old_string);
  });

  test("joins the lists of a turn once the view between them is no longer in use", async () => {
    const command = (n) => work({ command: `run ${n}`, n, out: 400 });
    const step = (n) => (n % 5 === 4 ? work({ path: "open", out: n === 9 ? 2000 : 20 }) : command(n));
    const first = job(20, step);
    await first.session.run("One.");
    const second = job(40, (n) => step(n + 20), {}, first.log);
    await second.session.run("Two.");
    const third = job(60, (n) => command(n + 60), {}, second.log);
    await third.session.run("Three.");
    const listsOf = ({ session: { messages } }) =>
      messages
        .slice(
          0,
          messages.findIndex(({ text }) => text === "Two."),
        )
        .flatMap(({ note, text }) => (note === "steps" ? text : []));
    expect([listsOf(second).length > 1, listsOf(third).length]).toEqual([true, 1]);
    const [list] = listsOf(third);
    expect([list.match(/^> work /gm).length, list.match(/Folded/g).length]).toEqual([20, 1]);
    const spilled = new Map([first, second, third].flatMap((each) => [...each.spilled]));
    const whole = (text) =>
      (text.match(/\/spill\/\S+\.txt/g) ?? []).map((path) => spilled.get(path) + whole(spilled.get(path))).join();
    expect(whole(list).match(/step \d+\n0123/g).length).toBe(16);
    expect(job(0, step, {}, third.log).session.messages).toEqual(third.session.messages);
  });

  test("leaves the prompt as it is where the whole cannot be saved", async () => {
    const { session, turns } = job(50, noisy);
    session.options.compaction.spill = () => {
      throw new Error("Disk full");
    };
    expect([(await session.run("Go.")).finishReason, breaksIn(turns())]).toEqual(["stop", 0]);
  });
});

describe("a summary", () => {
  test.each([400, 2000, 6000])(
    "and folding hold a 48-round job of %i-character results under 9,400 tokens",
    async (out) => {
      const say = (n) => work({ n, out, why: "a short reason ".repeat(4) });
      const slowly = () => Bun.sleep(2).then(() => "A summary. ".repeat(200));
      const { session, requests } = job(48, (n) => Bun.sleep(1).then(() => say(n)), {
        compaction: { tokens: 8000 },
        summarise: slowly,
        brief: async () => ({ system: "rule ".repeat(1000), notes: {} }),
      });
      expect((await session.run("Go.")).summary.rounds).toBe(49);
      expect(Math.max(...requests.map(promptTokens))).toBeLessThanOrEqual(9400);
    },
  );

  test.each([
    ["the default", undefined, false],
    ["the user's", 64_000, true],
  ])("that is late costs recent results only under a threshold that was set: %s", async (_, tokens, folds) => {
    const step = (n) => work({ n, out: n < 6 ? 0 : 20_000, why: n < 6 ? Array(4000).fill(1234567) : [] });
    const { session, turns, summaries } = job(12, step, {
      compaction: { tokens },
      summarise: () => new Promise(() => {}),
    });
    await session.run("Go.");
    expect([summaries().length, breaksIn(turns()) > 0]).toEqual([1, folds]);
  });

  test("keeps the user's words, the notes, the to-do list and the edited files, and a huge paste within reach", async () => {
    const tasks = [{ status: "doing", content: "迁移表" }];
    const first = (n) => [work({ path: "src/a.ts", content: "x" }), work({ n, tasks })][n] ?? work({ n, out: 100 });
    const { session, turns, spilled, summaries } = job(30, first, { compaction: { messages: 20 } });
    await session.brief();
    session.note("rule", "Never touch vendor/.");
    const { summary } = await session.run(`Start. ${"pasted ".repeat(6000)} End.`);
    const last = textOf(turns().at(-1));
    expect(last).toMatch(/Never touch vendor\/\..*Start\..*End\..*SUMMARY.*src\/a\.ts.*\[doing\] 迁移表/s);
    expect([last.length < 30_000, [...spilled.values()].some((text) => text.length > 42_000)]).toEqual([true, true]);
    expect(textOf(summaries()[0])).toStartWith(textOf(turns()[9]).slice(0, -1));
    expect(summary.prompt_tokens).toBeGreaterThan(turns().reduce((sum, request) => sum + promptTokens(request), 0));
  });

  test("goes by the provider's count, and by summary_model where there is one", async () => {
    const other = memorySession(() => "BY ANOTHER");
    const usage = (request) => ({ prompt: 40 * promptTokens(request), cached: 0, completion: 1 });
    const { session, turns } = job(40, (n) => work({ n, out: 160 }), {
      usage,
      compaction: { model: other.session.options.model },
    });
    await session.run("Go.");
    expect([textOf(turns().at(-1)).includes("BY ANOTHER"), other.requests[0].tools]).toEqual([true, []]);
  });

  test.each([
    ["fails", () => Promise.reject(new CjhError("bad_request", "No."))],
    ["is longer than the work", () => "word ".repeat(5000)],
  ])("that %s is tried twice, and loses nothing", async (_, summarise) => {
    const { session, turns, summaries, notices } = job(40, (n) => work({ n }), {
      compaction: { messages: 10 },
      summarise,
    });
    await session.run("Go.");
    expect([summaries().length, breaksIn(turns())]).toEqual([2, 0]);
    expect(notices.at(-1)).toMatch(/No more summaries.*tokens: /);
  });

  test("is not asked for where the fixed part is past the threshold by itself", async () => {
    const { session, summaries, notices } = job(10, noisy, {
      compaction: { tokens: 1000 },
      brief: async () => ({ system: "rule ".repeat(2000), notes: {} }),
    });
    await session.run("Go.");
    expect([summaries(), notices]).toEqual([[], [expect.stringContaining("system prompt 2.50K")]]);
  });

  test("that hangs holds up neither the turn nor its end", async () => {
    const { session } = job(30, (n) => work({ n }), {
      compaction: { messages: 10 },
      summarise: () => new Promise(() => {}),
    });
    expect((await session.run("Go.")).finishReason).toBe("stop");
  });

  test("on demand works on a history that is already over the window", async () => {
    const long = job(9, (n) => work({ n, out: 6000 }));
    await long.session.run("Go.");
    const refuse = (request) => promptTokens(request) > 4000;
    const { session } = job(0, noisy, { facts: { window: 4000 }, refuse }, long.log);
    expect(await session.compactor.compact()).toContain("went from");
    expect((await session.run("More.")).finishReason).toBe("stop");
  });
});

describe("an overflow", () => {
  test("teaches the window, which a resumed session knows, and needs no model to mend", async () => {
    const options = {
      refuse: (request) => promptTokens(request) > 5000,
      summarise: () => Promise.reject(new Error("No.")),
    };
    const first = job(150, noisy, options);
    expect((await first.session.run("Go.")).finishReason).toBe("stop");
    const second = job(30, noisy, options, first.log);
    await second.session.run("More.");
    expect([first.turns().filter(options.refuse).length, second.turns().filter(options.refuse).length]).toEqual([2, 0]);
  });

  test("by one paste cuts the paste, and says so", async () => {
    const { session, turns, notices } = job(0, noisy, { refuse: (request) => promptTokens(request) > 5000 });
    expect((await session.run(`Explain. ${"log line\n".repeat(30_000)}`)).finishReason).toBe("stop");
    expect(turns().at(-1).messages[0].text).toMatch(/^Explain\..*Whole: \/spill/s);
    expect(notices[0]).toContain("does not fit");
  });

  test("that nothing can mend says what fills the window", async () => {
    const { session, requests } = job(0, noisy, { refuse: () => true });
    expect([(await session.run("Hi")).error.message, requests.length]).toEqual([
      expect.stringContaining("your messages"),
      1,
    ]);
  });
});

test("whatever is folded or summarised, calls stay paired, a pointer has its text, and the log gives the same prompt", async () => {
  const call = fc.record({ path: fc.constantFrom(undefined, "a", "b"), out: fc.constantFrom(0, 400, 3000) });
  const script = fc.array(fc.array(call, { minLength: 1, maxLength: 3 }), { minLength: 10, maxLength: 50 });
  const compaction = fc.record({
    tokens: fc.constantFrom(2000, 6000),
    messages: fc.constantFrom(0, 12),
    keep: fc.nat(7),
  });
  const property = fc.asyncProperty(script, compaction, async (rounds, settings) => {
    const { session, turns, log } = job(rounds.length, (n) => rounds[n].flatMap((args) => work({ n, ...args })), {
      compaction: settings,
    });
    expect((await session.run("Keep this.")).finishReason).toBe("stop");
    for (const { messages } of turns()) {
      const expected = messages.flatMap((m) =>
        m.type === "result" ? [] : [m.type, ...(m.calls ?? []).map(({ id }) => id)],
      );
      expect(messages.map(({ type, callId }) => callId ?? type)).toEqual(expected);
      expect([messages[0].text, messages.at(-1).folded]).toEqual(["Keep this.", undefined]);
      for (const { sameAs } of messages.filter((m) => m.sameAs))
        expect(messages.find(({ callId }) => callId === sameAs).text).toContain("0123");
    }
    expect(textOf(job(0, noisy, {}, log).session.context)).toBe(textOf(session.context));
  });
  await fc.assert(property, { seed: 5, numRuns: 60 });
});

test("a cache miss is reported with its cause, but not one that cjh chose or a provider that never caches", async () => {
  const noticesWith = async (cachedAt) => {
    let round = 0;
    const usage = (request) => ({
      prompt: 3000 + promptTokens(request),
      cached: cachedAt(round++, 3000 + promptTokens(request)),
      completion: 1,
    });
    const { session, notices } = job(5, (n) => work({ n }), { usage });
    await session.run("Go.");
    session.options.model = { ...session.options.model, name: "another" };
    await session.run("More.");
    return notices;
  };
  expect(await noticesWith(() => 0)).toEqual([]);
  expect(await noticesWith((round, prompt) => (round % 3 ? prompt - 50 : 0))).toEqual([
    expect.stringContaining("the provider dropped it"),
    expect.stringContaining("the model changed"),
  ]);
});

describe("a paste", () => {
  test("that is past the threshold by itself is cut once the work has begun, and then the cache holds", async () => {
    const { session, turns } = job(30, (n) => work({ n, out: 200 }), { compaction: { tokens: 8000 } });
    await session.run(`Explain. ${"log line\n".repeat(6000)}`);
    expect(promptTokens(turns()[0])).toBeGreaterThan(12_000);
    expect([promptTokens(turns()[12]) < 8000, breaksIn(turns()) < 3]).toEqual([true, true]);
  });

  test("is more than a long request, whatever the threshold", async () => {
    const request = "Mind this rule. ".repeat(320);
    const { session, turns, summaries } = job(40, noisy, { compaction: { tokens: 4000, messages: 12 } });
    await session.run(request);
    expect([summaries().length > 0, turns().at(-1).messages[0].text]).toEqual([true, request]);
  });

  test("that is cut again and again is still whole where its path leads", async () => {
    const paste = `Explain. ${"日志一行\n".repeat(30_000)}`;
    const { session, turns, spilled } = job(0, noisy, { refuse: (request) => promptTokens(request) > 20_000 });
    await session.run(paste);
    const [, path] = /\[Whole: (.*)\]$/.exec(turns().at(-1).messages[0].text);
    expect([turns().length > 2, spilled.get(path) === paste]).toEqual([true, true]);
  });
});

test("one false refusal does not shrink the window for good", async () => {
  let asked = 0;
  const { session, notices } = job(80, noisy, { refuse: () => ++asked === 8 });
  await session.run("Go.");
  expect([notices.join(), session.compactor.window]).toEqual([expect.stringContaining("for now"), 128_000]);
});

test("a budget covers the summary that is being written, and bounds each reply", async () => {
  const tokens = 30_000;
  const { session, requests } = job(60, noisy, {
    compaction: { messages: 14 },
    summarise: () => new Promise(() => {}),
    limits: { rounds: 1000, tokens },
  });
  const { finishReason } = await session.run("Go.");
  expect([finishReason, requests.some(({ purpose }) => purpose === "summary")]).toEqual(["limit", true]);
  const sent = requests.reduce((sum, request) => sum + promptTokens(request), 0);
  expect(sent + requests.at(-1).affords).toBeLessThanOrEqual(tokens);
});

test("a summary on demand heeds what the user asks of it", async () => {
  const { session, summaries } = job(9, noisy);
  await session.run("Go.");
  await session.compactor.compact("keep the 接口 names");
  expect(summaries()[0].messages.at(-1).text).toEndWith("keep the 接口 names");
});
