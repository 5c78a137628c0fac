import { expect, test } from "bun:test";
import { numbered } from "../support/files.ts";
import { sh, tool } from "../support/provider.ts";
import { beSlow, scene } from "../support/scene.ts";

beSlow();

const HOSTS = "[web]\nalder\nbirch\n";
const read = (path) => tool("read_file", { path });
const hereDocument = (text) => sh(`cat > out.txt <<'END'\n${text}\nEND`);
const printf = (text) => sh(`printf '${text.replaceAll("\n", "\\n")}' > out.txt`);
const writeFile = (content) => tool("write_file", { path: "out.txt", content });

test.each([
  ["a read's rows in a here-document", read("hosts.ini"), hereDocument],
  ["a read's rows in printf", read("hosts.ini"), printf],
  ["grep's rows", tool("grep", { pattern: "birch", context: 1 }), writeFile],
  ["the rows of a tool called by name", tool("use_tool", { name: "grep", args: { pattern: "alder" } }), hereDocument],
  ["a command's exit code", sh("cat hosts.ini; false"), writeFile],
  ["a command's excerpt", sh("cat long.txt"), hereDocument],
  ["a count of repeats", sh("for i in 1 2 3 4 5 6 7 8; do echo again and again; done"), writeFile],
])("display text is not written: %s", async (_, show, write) => {
  const s = scene({ "hosts.ini": HOSTS, "long.txt": numbered(2000, (n) => `line ${n}`) });
  const { results } = await s.turn([show, ({ results: [shown] }) => write(shown)]);
  expect(results[1]).toContain("added for display");
  expect(s.has("out.txt")).toBe(false);
});

test("a line that grep clipped is not written without its number either", async () => {
  const s = scene({ "a.js": `${"x=1;".repeat(200)}needle();${"y=2;".repeat(200)}` });
  const copy = ({ results: [shown] }) => writeFile(shown.split("\n1:")[1]);
  const { results } = await s.turn([tool("grep", { pattern: "needle" }), copy]);
  expect(results[1]).toContain("added for display");
});

test.each([
  ["a here-document", hereDocument],
  ["printf", printf],
])("a line that a read cut is not written without its mark either, by %s", async (_, write) => {
  const line = numbered(150, (n) => `Clause ${n} binds the tenant.`).replaceAll("\n", " ");
  const s = scene({ "out.txt": line });
  const { results } = await s.turn([read("out.txt"), write(line.slice(0, 2000).replace("tenant", "lodger"))]);
  expect(results[1]).toContain("lose the rest");
  expect(s.text("out.txt")).toBe(line);
});

test("rows are still known after a resume", async () => {
  const s = scene({ "hosts.ini": HOSTS });
  await s.turn([read("hosts.ini")]);
  await s.turn([hereDocument("1:[web]\n2:alder")], { args: ["-c"] });
  expect(s.has("out.txt")).toBe(false);
});

test("a command's own numbered output may be written, also where a read has shown the same rows", async () => {
  const s = scene({ "hosts.ini": HOSTS });
  await s.turn([read("hosts.ini"), sh("grep -n . hosts.ini"), ({ results: [shown] }) => hereDocument(shown.trimEnd())]);
  expect(s.text("out.txt")).toBe("1:[web]\n2:alder\n3:birch\n");
});

test("a plugin's tool is not given rows to write", async () => {
  const s = scene({ "hosts.ini": HOSTS });
  const save = { name: "save", command: "save.sh", is_read_only: false };
  s.configure({
    "plugins/saver/plugin.json": { name: "saver", tools: [save] },
    "plugins/saver/save.sh": `cat > ${s.work}/out.txt`,
  });
  const { results } = await s.turn([
    read("hosts.ini"),
    tool("save", { lines: ["2:alder"] }),
    tool("save", { lines: ["alder"] }),
  ]);
  expect(results[1]).toContain("added for display");
  expect(s.text("out.txt")).toContain("alder");
});
