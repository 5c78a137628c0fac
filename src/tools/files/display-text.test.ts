import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { fileSession, tagOf } from "../../../test/support/file-tools.ts";
import { numbered } from "../../../test/support/files.ts";

const HOSTS = "[web]\nalder\nbirch\n[db]\ncedar\n";
const PARAGRAPH = `${numbered(150, (n) => `Clause ${n} binds the tenant.`).replaceAll("\n", " ")}Notice is ninety days.`;
const rowsOf = (content) => content.split("\n").slice(1);

describe("a long line", () => {
  const writers = {
    write_file: (s, line) => s.write("lease.md", `# Lease\n${line}\n`),
    hashline_edit: (s, line, tag) => s.patch("lease.md", tag, `@@2\n+${line}\n`),
    edit: (s, line) => s.edit("lease.md", "# Lease", line),
    append_file: (s, line) => s.append("lease.md", line),
    "a new file": (s, line) => s.write("copy.md", line),
  };

  test.each(Object.keys(writers))("is not written with its mark, by %s", async (name) => {
    const s = fileSession({ "lease.md": `# Lease\n${PARAGRAPH}\n` });
    const shown = await s.read("lease.md");
    const retyped = rowsOf(shown)[1].slice(2).replace("tenant", "lodger");
    expect(await writers[name](s, retyped, tagOf(shown))).toContain("added for display");
    expect(s.text("lease.md")).toBe(`# Lease\n${PARAGRAPH}\n`);
  });

  test.each(["write_file", "hashline_edit"])("is not written cut without its mark either, by %s", async (name) => {
    const s = fileSession({ "lease.md": `# Lease\n${PARAGRAPH}\n` });
    const shown = await s.read("lease.md");
    const retyped = PARAGRAPH.slice(0, 2000).replace("tenant", "lodger");
    expect(await writers[name](s, retyped, tagOf(shown))).toContain("lose the rest");
    expect(await writers[name](s, PARAGRAPH.replace("tenant", "lodger"), tagOf(shown))).toContain("edited line 2");
  });

  test.each(["", "...", " …"])("is not copied to another file cut, with %j in place of its mark", async (ending) => {
    const s = fileSession({ a: PARAGRAPH });
    await s.read("a");
    expect(await s.write("b", `${PARAGRAPH.slice(0, 2000)}${ending}\n`)).toContain("lose the rest");
  });

  test("that repeats itself can be written whole, although it ends as it did where it was cut", async () => {
    const s = fileSession({ a: "0,".repeat(3000) });
    await s.read("a");
    expect(await s.write("a", "0,".repeat(2990))).toContain("edited line 1");
  });

  test("can be edited up to where it was cut", async () => {
    const s = fileSession({ a: PARAGRAPH });
    await s.read("a");
    const head = PARAGRAPH.slice(0, 2000);
    await s.edit("a", head, head.replace("tenant", "lodger"));
    expect(s.text("a")).toBe(PARAGRAPH.replace("tenant", "lodger"));
  });

  test("is whole when it is asked for alone", async () => {
    const s = fileSession({ a: `first\r\n${PARAGRAPH}\r\n` });
    expect(await s.read("a", { offset: 2, limit: 1 })).toEndWith(`\n2:${PARAGRAPH}`);
    expect(await s.read("a", { offset: 2, column: 9000 })).toContain("Column 9000 is past the end");
  });

  test("can be read to its end by following the marks", async () => {
    const pieces = fc.array(fc.tuple(fc.constantFrom("a", "中", "😀", "b "), fc.integer({ min: 1, max: 30_001 })));
    const property = fc.asyncProperty(pieces, fc.boolean(), async (runs, isStreamed) => {
      const line = `x${runs.map(([text, count]) => text.repeat(count)).join("")}`;
      const s = fileSession({ a: `${line}\r\n${isStreamed ? "y\n".repeat(2_200_000) : ""}` });
      let [text, request] = ["", {}];
      while (request) {
        const [, part, column] = /^1:(?:\[… \d+ characters cut …\])?(.*?)(?:\[….*column (\d+)\])?$/m.exec(
          await s.read("a", request),
        );
        text += part;
        request = column && { offset: 1, column: Number(column) };
      }
      expect(text === line).toBe(true);
    });
    await fc.assert(property, { seed: 7, numRuns: 12 });
  });
});

describe("rows copied from a read", () => {
  test.each([
    ["all of them", (s, rows) => s.write("hosts.ini", rows.join("\n").replace("birch", "beech"))],
    ["into another file", (s, rows) => s.write("b.ini", rows.join("\r\n"))],
    ["renumbered", (s) => s.write("b.ini", "1:# hosts\n3:alder\n4:birch\n")],
    ["one that was changed", (s, _, tag) => s.patch("hosts.ini", tag, "@@3\n+3:beech\n")],
    ["only in new_string", (s) => s.edit("hosts.ini", "birch", "3:beech")],
    ["continued past the end", (s) => s.append("hosts.ini", "6:dogwood\n")],
    ["the header alone", (s, _, tag) => s.write("hosts.ini", `hosts.ini#${tag}\n${HOSTS}`)],
  ])("are refused: %s", async (_, write) => {
    const s = fileSession({ "hosts.ini": HOSTS });
    const shown = await s.read("hosts.ini");
    expect(await write(s, rowsOf(shown), tagOf(shown))).toContain("added for display");
    expect(s.text("hosts.ini")).toBe(HOSTS);
  });

  test("are refused with the note on how to go on", async () => {
    const s = fileSession({ a: HOSTS });
    const note = rowsOf(await s.read("a", { limit: 2 })).at(-1);
    expect(await s.write("b", `[web]\nalder\n${note}\n`)).toContain("added for display");
  });

  test("still find their place in an edit", async () => {
    const s = fileSession({ a: HOSTS });
    await s.read("a");
    await s.edit("a", "2:alder\n3:birch", "2:alder\n3:beech");
    expect(s.text("a")).toBe(HOSTS.replace("birch", "beech"));
  });

  test("are refused where the file's own lines have numbers too", async () => {
    const s = fileSession({ a: "1:foo\n2:bar\n" });
    await s.read("a");
    expect(await s.write("a", "1:1:fool\n2:2:barn\n")).toContain("added for display");
  });
});

describe("text that only looks like display text is written", () => {
  test.each([
    "1:foo\n2:bar\n3:baz\n",
    "1001:alder\n1002:birch\n",
    "1: alder\n2: birch\n",
    "1:\n  a: 1\n2:\n  a: 2\n3:\n  a: 3\n",
    "[web]\n[two words]\ncolor: #abcd\n",
    "A cut looks like [… lines 3-9 cut …] or [… 12 more characters].\n",
  ])("%j", async (content) => {
    const s = fileSession({ a: `\n\n\n${HOSTS}` });
    await s.read("a");
    await s.write("b", content);
    expect(s.text("b")).toBe(content);
  });

  test("a file with numbered lines can be rewritten, extended and copied", async () => {
    const s = fileSession({ a: "1:foo\n2:bar\n", plain: "foo\nbar\n" });
    await s.read("plain");
    await s.read("a");
    await s.write("a", "1:foo\n2:baz\n");
    await s.append("a", "3:new\n");
    expect(s.text("a")).toBe("1:foo\n2:baz\n3:new\n");
    expect(await s.write("b", "1:foo\n2:bar\n")).toContain("created");
  });

  test("a file that holds a mark keeps it", async () => {
    const s = fileSession({ a: "old [… lines 3-9 cut …]\n" });
    await s.read("a");
    expect(await s.write("a", "new [… lines 3-9 cut …]\n")).toContain("edited");
  });
});
