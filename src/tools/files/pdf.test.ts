import { expect, test } from "bun:test";
import { fileSession } from "../../../test/support/file-tools.ts";
import { pdf } from "../../../test/support/pdf.ts";

test("a PDF is read as the text of its pages, Chinese too", async () => {
  const s = fileSession({ "a.pdf": pdf([["The valve opens", "at 40 bar"], [], ["阀门在四十巴时打开"]]) });
  expect((await s.read("a.pdf")).split("\n")).toEqual([
    "a.pdf: a PDF of 3 pages, as text without its pictures",
    "1:[PDF page 1 of 3]",
    "2:The valve opens",
    "3:at 40 bar",
    "4:[PDF page 2 of 3: no text, so blank or scanned]",
    "5:[PDF page 3 of 3]",
    "6:阀门在四十巴时打开",
  ]);
});

test("what was filled into a form is read too", async () => {
  const s = fileSession({ "a.pdf": pdf([["Name:"]], { field: "Ada Lovelace" }) });
  expect(await s.read("a.pdf")).toEndWith("2:Name:\n3:Ada Lovelace");
});

test("an edit says that a PDF cannot be changed, and asks for no encoding", async () => {
  const s = fileSession({ "a.pdf": pdf([["text"]]) });
  expect(await s.edit("a.pdf", "text", "more")).toContain("is a PDF");
});

test("a long PDF is paged like any other file", async () => {
  const s = fileSession({ "a.pdf": pdf(Array.from({ length: 300 }, (_, n) => [`Clause ${n + 1}`])) });
  expect(await s.read("a.pdf")).toEndWith("400:Clause 200\n[Go on with offset 401.]");
  expect(await s.read("a.pdf", { offset: 599 })).toEndWith("\n599:[PDF page 300 of 300]\n600:Clause 300");
});

test("a PDF that has changed is read again", async () => {
  const s = fileSession({ "a.pdf": pdf([["old"]]) });
  await s.read("a.pdf");
  s.put({ "a.pdf": pdf([["the new text"]]) });
  expect(await s.read("a.pdf")).toEndWith("the new text");
});

const ENCRYPTION = `/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<${"11".repeat(32)}>/U<${"22".repeat(32)}>>>`;

test.each([
  ["probably scanned", pdf([[], []])],
  ["probably scanned", pdf(Array(500).fill([]))],
  ["needs a password", pdf([["secret"]], { trailer: ENCRYPTION })],
  ["damaged", pdf([["text"]]).subarray(0, 60)],
])("a PDF with no text to give says why: %s", async (reason, bytes) => {
  expect(await fileSession({ "a.pdf": bytes }).read("a.pdf")).toContain(reason);
});

test("the line that names a page is not written to a file", async () => {
  const s = fileSession({ "a.pdf": pdf([["text"]]) });
  await s.read("a.pdf");
  expect(await s.write("a.txt", "[PDF page 1 of 1]\ntext\n")).toContain("added for display");
});
