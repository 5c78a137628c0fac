import { join } from "node:path";
import { freePort } from "../real/programs.ts";
import { delta, ending, serve } from "../support/provider.ts";

/** Starts the server that `network.ts` tests against. It also serves the files of `folder` to a browser. */
export function startServer(folder) {
  let hangUp = Promise.withResolvers();
  const routes = {
    async *bytes() {
      for (const byte of Buffer.from(delta({ content: "你好 😀" }) + ending())) {
        yield Uint8Array.of(byte);
        if (byte > 127) await Bun.sleep(1);
      }
    },
    async *hang({ signal }) {
      signal.addEventListener("abort", hangUp.resolve);
      yield delta({ content: "Wait" });
      await hangUp.promise;
    },
    async *"after-hang-up"() {
      await hangUp.promise;
      hangUp = Promise.withResolvers();
      yield delta({ content: "Hung up." }) + ending();
    },
  };
  const { url } = serve((request) => {
    const { pathname } = new URL(request.url);
    const [, name] = pathname.split("/");
    if (name === "moved") return Response.redirect("/bytes", 307);
    if (routes[name]) return new Response(routes[name](request), { headers: { "content-type": "text/event-stream" } });
    return name.includes("ico") || !name ? new Response("<p>") : new Response(Bun.file(join(folder, pathname)));
  });
  return { url, closedUrl: `http://127.0.0.1:${freePort()}` };
}
