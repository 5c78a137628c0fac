import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { join, resolve } from "node:path";
import { scratchFolder } from "../support/files.ts";
import { run } from "./programs.ts";
import { chat } from "./protocols.ts";
import { recordingRelay } from "./relay.ts";
import { MODEL, startLlamaServer, startOllama } from "./servers.ts";
import { askToRead } from "./templates.ts";

const SERVERS = [
  { name: "llama-server", start: startLlamaServer, protocols: [chat], countsCachedTokens: true },
  { name: "ollama", start: startOllama, protocols: [chat], countsCachedTokens: false },
];

const EXECUTABLE = resolve(process.env.CJH_BIN || join(import.meta.dir, "../../dist/cjh"));
const FILES = { "notes.txt": "The kettle is on the stove.\n水开了。\n", "todo.txt": "Buy more tea.\n" };
const SET_UP_MS = 1_800_000;
const TURN_MS = 300_000;

/** A repository and a config folder, where cjh reaches the server through a relay. */
async function project(server, protocol) {
  const { url, exchanges } = recordingRelay(server.url);
  const cwd = scratchFolder(FILES);
  const home = scratchFolder({ "config/settings.json": protocol.settings });
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    CJH_CONFIG_DIR: join(home, "config"),
    CJH_BASE_URL: url,
    CJH_PROTOCOL: protocol.name,
    CJH_MODEL: MODEL,
  };
  const git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"];
  for (const args of ["init", "add .", "commit --message=Start"]) await run([...git, ...args.split(" ")], { cwd, env });

  const cjh = (...args) => run([EXECUTABLE, "--max-rounds", "4", ...args], { cwd, env, timeout: TURN_MS });
  const rounds = () =>
    exchanges
      .filter(({ path }) => path === protocol.path)
      .map(({ request, status, response }) => {
        expect(status, response).toBe(200);
        return { sent: protocol.sent(request), received: protocol.received(response) };
      });
  return { cjh, rounds };
}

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
        const { cjh, rounds } = await project(server, protocol);

        const result = JSON.parse(await cjh("--mode", "json", askToRead("notes.txt")));
        const first = rounds();
        const [call] = first[0].received.calls;
        expect(first[0].sent.tools).toContain("read_file");
        expect(call).toMatchObject({ name: "read_file", args: { path: expect.stringContaining("notes.txt") } });
        expect(result.tool_calls[0].result).toContain("1:The kettle is on the stove.\n2:水开了。");
        expect(first[1].sent.results).toEqual([{ id: call.id, text: result.tool_calls[0].result }]);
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

        const output = await cjh("--mode", "jsonl", "--continue", askToRead("todo.txt"));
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
});
