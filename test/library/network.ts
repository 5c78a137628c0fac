import { assertContains, assertEqual, failureOf } from "./fixture.ts";

// These cases test the default host against the server that `server.ts` starts.

const sessionAt = ({ library, url }, path) =>
  library.createAgent({ baseUrl: `${url}/${path}`, model: "m", apiKey: "k", maxRetries: 0 }).session();

export const network = {
  async "characters that the network splits arrive whole"(engine) {
    assertEqual((await sessionAt(engine, "bytes").send("Hi")).reply, "你好 😀");
  },

  async "a cancel hangs up"(engine) {
    const session = sessionAt(engine, "hang");
    assertEqual((await failureOf(() => session.send("Hi", { onText: () => session.cancel() }))).code, "cancelled");
    assertEqual((await sessionAt(engine, "after-hang-up").send("Hi")).reply, "Hung up.");
  },

  async "a redirect is not followed"(engine) {
    assertContains((await failureOf(() => sessionAt(engine, "moved").send("Hi"))).message, "answered 30");
  },

  async "a server that is not there is a network error"(engine) {
    const { code, message } = await failureOf(() => sessionAt({ ...engine, url: engine.closedUrl }, "").send("Hi"));
    assertEqual([code, message.includes("fetch failed")], ["network", false]);
  },
};
