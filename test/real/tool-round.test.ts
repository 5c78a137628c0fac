import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { project, SET_UP_MS, TURN_MS } from "./project.ts";
import { anthropic, chat, ollama, responses } from "./protocols.ts";
import { startLlamaServer, startOllama } from "./servers.ts";
import { askToRead } from "./templates.ts";

const SERVERS = [
  { name: "llama-server", start: startLlamaServer, protocols: [chat, responses, anthropic], countsCachedTokens: true },
  { name: "ollama", start: startOllama, protocols: [chat, responses, anthropic, ollama], countsCachedTokens: false },
];

const FILES = { "notes.txt": "The kettle is on the stove.\n水开了。\n", "todo.txt": "Buy more tea.\n" };
const LINES = {
  "cat.txt": "The cat is asleep.",
  "door.txt": "The door is open.",
  "rain.txt": "It rains on Friday.",
  "train.txt": "The train is late.",
};

const quoted = (text) => JSON.stringify(text.trim()).slice(1, -1);
const sum = (rounds, field) => rounds.reduce((total, { received }) => total + received[field], 0);

function expectEachToExtendTheLast(rounds) {
  for (const [i, { sent }] of rounds.slice(1).entries()) {
    const last = rounds[i].sent;
    expect(sent.history.slice(0, last.history.length)).toEqual(last.history);
    expect(sent.tools).toEqual(last.tools);
  }
}

describe.each(SERVERS)("$name", ({ start, protocols, countsCachedTokens }) => {
  let server;
  beforeAll(async () => {
    server = await start();
  }, SET_UP_MS);
  afterAll(() => server?.stop());

  describe.each(protocols)("over $name", (protocol) => {
    test(
      "the model calls a tool and gets its result, in a new session and in a resumed one",
      async () => {
        const { cjh, rounds } = await project(server, FILES);

        const result = JSON.parse(await cjh(protocol, ["--mode", "json", askToRead("notes.txt")]));
        const first = rounds();
        const [call] = first[0].received.calls;
        expect(first[0].sent.tools.map(({ name }) => name)).toContain("read_file");
        expect(call).toMatchObject({ name: "read_file", args: { path: expect.stringContaining("notes.txt") } });
        expect(result.tool_calls[0].result).toContain("1:The kettle is on the stove.\n2:水开了。");
        expect(first[1].sent.results).toEqual([{ id: call.id, text: result.tool_calls[0].result }]);
        expect(first[0].received.reasoning).toContain("notes.txt");
        expect(JSON.stringify(first[1].sent.history)).toContain(quoted(first[0].received.reasoning));
        expect(result.finish_reason).toBe("stop");
        expect(result.reply.trim()).toBe(first.at(-1).received.text.trim());
        expect(result.reply.trim()).not.toBe("");
        expect(result.usage).toMatchObject({
          rounds: first.length,
          prompt_tokens: sum(first, "prompt"),
          cached_tokens: sum(first, "cached"),
          completion_tokens: sum(first, "completion"),
        });
        expect(result.usage.completion_tokens).toBeGreaterThan(0);

        const output = await cjh(protocol, ["--mode", "jsonl", "--continue", askToRead("todo.txt")]);
        const all = rounds();
        const second = all.slice(first.length);
        const events = Bun.JSONL.parse(output);
        const eventsOf = (type) => events.filter((event) => event.type === type);
        for (const [type, field] of Object.entries({ delta: "text", reasoning: "reasoning" })) {
          const pieces = eventsOf(type).map(({ text }) => text);
          const streamed = second.map(({ received }) => received[field]);
          expect(pieces.length).toBeGreaterThan(second.length);
          expect(pieces.join("").trim()).toBe(streamed.join("").trim());
        }
        const [{ id, name, args }] = second[0].received.calls;
        expect(eventsOf("tool_start")[0]).toMatchObject({ call_id: id, name, args });
        const [{ content }] = eventsOf("tool_result");
        expect(content).toContain("1:Buy more tea.");
        expect(second[1].sent.results.at(-1).text).toBe(content);
        expect(events.at(-1)).toMatchObject({
          type: "done",
          session_id: result.session_id,
          finish_reason: "stop",
          summary: { prompt_tokens: sum(second, "prompt"), cached: sum(second, "cached") },
        });

        expectEachToExtendTheLast(all);
        if (!countsCachedTokens) return;
        // The server itself confirms it: no token of a request is read twice.
        for (const [i, { received }] of all.slice(1).entries()) {
          expect(received.cached).toBeGreaterThanOrEqual(all[i].received.prompt - 1);
        }
      },
      2 * TURN_MS,
    );
  });

  test(
    "one session moves across the protocols, and each is sent every earlier call and result",
    async () => {
      const { cjh, rounds } = await project(server, LINES);
      const turns = [];
      for (const [i, protocol] of protocols.entries()) {
        const [path, line] = Object.entries(LINES)[i];
        const before = rounds();
        const turn = JSON.parse(await cjh(protocol, ["--mode", "json", ...(i > 0 ? ["-c"] : []), askToRead(path)]));
        turns.push(turn);
        expect(turn).toMatchObject({ finish_reason: "stop", session_id: turns[0].session_id });
        expect(turn.tool_calls[0]?.result, turn.reply).toContain(`1:${line}`);

        const all = rounds();
        for (const round of all.slice(before.length)) expect(round.protocol).toBe(protocol.name);
        const { sent } = all.at(-1);
        const ids = all.flatMap(({ received }) => received.calls).map(({ id }) => id);
        const results = turns.flatMap(({ tool_calls }) => tool_calls).map(({ result }) => result);
        expect(sent.calls).toEqual(ids);
        expect(sent.results).toEqual(ids.map((id, k) => ({ id, text: results[k] })));
        const history = JSON.stringify(sent.history);
        for (const { reply } of turns.slice(0, -1)) expect(history).toContain(quoted(reply));
        // Reasoning goes back only over the protocol that it came by.
        expect(history).toContain(quoted(all[before.length].received.reasoning));
        for (const { received } of before.filter(({ received }) => received.calls.length > 0)) {
          expect(history).not.toContain(quoted(received.reasoning));
        }
      }
    },
    protocols.length * TURN_MS,
  );
});
