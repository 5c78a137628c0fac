// Assertions and a scripted server for the library's test suite. This file uses only ES2022, like the library.

export function assertEqual(actual, expected) {
  const [got, wanted] = [actual, expected].map((value) => JSON.stringify(value));
  if (got !== wanted) throw new Error(`Expected ${wanted}, got ${got}`);
}

export function assertContains(text, part) {
  if (!`${text}`.includes(part)) throw new Error(`Expected ${part} in ${text}`);
}

/** Returns the error that `work` throws or rejects with. */
export async function failureOf(work) {
  try {
    await work();
  } catch (error) {
    return error;
  }
  throw new Error("Expected a failure");
}

export const never = () => new Promise(() => {});
const event = (data) => `data: ${JSON.stringify(data)}\n\n`;
export const delta = (fields, finish_reason = null) => event({ choices: [{ delta: fields, finish_reason }] });
export const errorResponse = (status, message) => ({ status, pieces: [JSON.stringify({ error: { message } })] });

/** A reply that streams `text` and then hangs. */
export const hangingReply = (text) => ({ pieces: [delta({ content: text }), never] });

/** A step is a text, a list of [tool, args], or `{ status, pieces }`. A piece that is a function is awaited. */
function piecesOf(step, ids) {
  if (step.pieces) return step.pieces;
  const deltas = Array.isArray(step)
    ? step.map(([name, args = {}], index) => ({
        tool_calls: [{ index, id: `id${ids.next++}`, function: { name, arguments: JSON.stringify(args) } }],
      }))
    : step.split(/(?<= )/).map((content) => ({ content }));
  return [...deltas.map((each) => delta(each)), delta({}, "stop"), "data: [DONE]\n\n"];
}

/**
 * Creates an agent whose server follows `script`, which is a list of steps or a function of the request. Its fake clock
 * jumps to the next timer whenever nothing else is pending.
 */
export function createFixture({ library, defer }, script, options = {}) {
  const timers = new Set();
  const ids = { next: 1 };
  const fixture = { now: 1e12, requests: [], faults: [], timers };
  let isWaiting = false;
  const tick = () => {
    if (isWaiting || timers.size === 0) return;
    isWaiting = true;
    defer(() => {
      isWaiting = false;
      const [next] = [...timers].sort((one, other) => one.at - other.at);
      if (!timers.delete(next)) return;
      fixture.now = Math.max(fixture.now, next.at);
      next.action();
      tick();
    });
  };
  fixture.host = {
    canceller: library.plainCanceller,
    now: () => fixture.now,
    log: (message, isFault) => isFault && fixture.faults.push(message),
    after(ms, action) {
      const timer = { at: fixture.now + ms, action };
      timers.add(timer);
      tick();
      return () => timers.delete(timer);
    },
    async http({ body, url, headers, signal }) {
      const request = { ...JSON.parse(body), url, headers, signal };
      const index = fixture.requests.push(request) - 1;
      const step = await (Array.isArray(script) ? (script[index] ?? "Done.") : script(request, index));
      const aborted = new Promise((resolve) => signal.addEventListener("abort", resolve));
      async function* chunks() {
        for (const piece of piecesOf(step, ids)) {
          if (typeof piece === "string") yield piece;
          else await Promise.race([piece(), aborted]);
          if (signal.aborted) throw new Error("Aborted.");
        }
      }
      return { status: step.status ?? 200, header: () => undefined, body: chunks() };
    },
  };
  fixture.sleep = (ms) => new Promise((resolve) => fixture.host.after(ms, resolve));
  fixture.agentWith = (more) =>
    library.createAgent({ baseUrl: "https://llm.invalid", model: "m", host: fixture.host, ...more });
  fixture.agent = fixture.agentWith(options);
  fixture.session = fixture.agent.session();
  /** Returns the text or the tool call of each message in a request, by default the last request. */
  fixture.sent = (index = -1) =>
    fixture.requests
      .at(index)
      .messages.map(({ content, tool_calls }) => content ?? `call ${tool_calls[0].function.name}`);
  return fixture;
}
