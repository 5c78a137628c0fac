import { expect, test } from "bun:test";
import { serve } from "../../../test/support/provider.ts";
import { HuggingFaceHub } from "./hub.ts";

test("a mirror gets the token only for what it refuses without", async () => {
  const tokens = [];
  const { url } = serve((request) => {
    const token = request.headers.get("authorization");
    tokens.push(token);
    return new Response("", { status: request.url.endsWith("gated") && !token ? 401 : 200 });
  });
  const hub = new HuggingFaceHub({ HF_ENDPOINT: url, HF_TOKEN: "t" });
  for (const name of ["public", "gated"]) await hub.get(`${url}/${name}`, new AbortController().signal);
  expect(tokens).toEqual([null, null, "Bearer t"]);
});
