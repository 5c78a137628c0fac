import { Session } from "../../src/core/session.ts";
import { createHost } from "../../src/platform/host.ts";

export const host = createHost(() => {});

/** A tool whose arguments are its declared access. */
export const declaring = (run) => ({
  name: "touch",
  description: "",
  parameters: {},
  prepare: (args) => ({ tool: "touch", args, access: args, run: (context) => run(args, context) }),
});

/** A session in memory. `answer(request, index)` gives a text, or a list of [tool, args]. */
export function memorySession(answer, options = {}, entries = []) {
  const log = [...entries];
  const requests = [];
  const spilled = new Map();
  const model = {
    name: "scripted",
    facts: {},
    async stream(request) {
      const reply = await answer(request, requests.push(request) - 1);
      const calls = Array.isArray(reply)
        ? reply.map(([name, args]) => ({ id: "", name, args: JSON.stringify(args) }))
        : [];
      return {
        message: { type: "assistant", text: calls.length > 0 ? "" : reply, calls },
        cut: false,
        usage: options.usage?.(request),
      };
    },
  };
  const defaults = {
    host,
    model,
    tools: [],
    middleware: [],
    brief: async () => ({ system: "System.", notes: {} }),
    realPath: (path) => path,
    store: {
      append: (entry) => log.push(JSON.parse(JSON.stringify(entry))),
      spill: (id, text) => spilled.set(`/spill/${id}.txt`, text) && `/spill/${id}.txt`,
    },
    resultChars: 6000,
    limits: { rounds: 1000 },
  };
  return { session: new Session("s", { ...defaults, ...options }, entries), log, requests, spilled };
}
