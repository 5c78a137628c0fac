import { failureOf, holds, same } from "./stage.ts";

// These cases test the default host against the server that `server.ts` starts.

const sessionAt = ({ library, url }, path) =>
  library.createAgent({ baseUrl: `${url}/${path}`, model: "m", apiKey: "k", maxRetries: 0 }).session();

export const network = {
  async "characters that the network splits arrive whole"(on) {
    same((await sessionAt(on, "bytes").send("Hi")).reply, "你好 😀");
  },

  async "a cancel hangs up"(on) {
    const session = sessionAt(on, "hang");
    same((await failureOf(() => session.send("Hi", { onText: () => session.cancel() }))).code, "cancelled");
    same((await sessionAt(on, "after-hang-up").send("Hi")).reply, "Hung up.");
  },

  async "a redirect is not followed"(on) {
    holds((await failureOf(() => sessionAt(on, "moved").send("Hi"))).message, "answered 30");
  },

  async "a server that is not there is a network error"(on) {
    const { code, message } = await failureOf(() => sessionAt({ ...on, url: on.closedUrl }, "").send("Hi"));
    same([code, message.includes("fetch failed")], ["network", false]);
  },
};
