import { afterAll, beforeAll, expect, setDefaultTimeout, test } from "bun:test";
import { project, SET_UP_MS, TURN_MS } from "./project.ts";
import { ollama } from "./protocols.ts";
import { startOllama, WINDOW } from "./servers.ts";
import { askToRead } from "./templates.ts";

const FILES = { "notes.txt": "The kettle is on the stove.\n" };
const SMALL = WINDOW / 2;
/** This model takes a token for each digit, several times what cjh estimates, so only the server can tell. */
const digits = (count) => "1".repeat(count);

setDefaultTimeout(TURN_MS);
let server;
beforeAll(async () => {
  server = await startOllama();
}, SET_UP_MS);
afterAll(() => server?.stop());

/** The statuses with which Ollama answered a turn that must fail for its length, having no tools to read a cut prompt with. */
async function overflow(prompt, settings) {
  const { cjh, exchanges } = await project(server, FILES);
  const result = JSON.parse(await cjh(ollama, ["--mode", "json", "--chat", prompt], { settings, status: 1 }));
  expect(result).toMatchObject({ finish_reason: "error", reply: "", error: expect.stringMatching(/context/) });
  return exchanges.filter(({ path }) => path === ollama.path).map(({ status }) => status);
}

test("Ollama loads the model with context_window, in place of the model's own", async () => {
  const { cjh } = await project(server, FILES);
  await cjh(ollama, ["-p", "--chat", askToRead("notes.txt")], { settings: { context_window: SMALL } });
  const { models } = await (await fetch(`${server.url}/api/ps`)).json();
  expect(models.map(({ context_length }) => context_length)).toEqual([SMALL]);
});

test("a prompt that is plainly over the window is not sent", async () => {
  expect(await overflow("word ".repeat(2 * SMALL), { context_window: SMALL })).toEqual([]);
});

test("a prompt that only Ollama knows to be over the window is refused, and not truncated", async () => {
  expect(await overflow(digits(SMALL), { context_window: SMALL })).toEqual([400]);
});

test("so is one over the window that the model was trained for, when cjh asks for more", async () => {
  expect(await overflow(digits(WINDOW))).toEqual([400]);
});
