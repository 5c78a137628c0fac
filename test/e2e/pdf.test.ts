import { expect, test } from "bun:test";
import { pdf } from "../support/pdf.ts";
import { tool } from "../support/provider.ts";
import { beSlow, scene } from "../support/scene.ts";

beSlow();

test("the executable reads a PDF with nothing else installed", async () => {
  const s = scene({ "规格.pdf": pdf([["阀门在四十巴时打开"]]) });
  const { results, stderr } = await s.turn([tool("read_file", { path: "规格.pdf" })]);
  expect(results[0]).toEndWith("2:阀门在四十巴时打开");
  expect(stderr).toBe("");
});
