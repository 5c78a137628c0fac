import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { fileSession, tagOf } from "../../../test/support/file-tools.ts";
import { numbered } from "../../../test/support/files.ts";

const PICTURE = "iVBORw0KGgo/+".repeat(400);
const code = (id, source, outputs = []) => ({
  cell_type: "code",
  execution_count: 1,
  id,
  metadata: {},
  outputs,
  source,
});
const notebook = (cells, indent = 1) =>
  `${JSON.stringify({ cells, metadata: { kernel: "python3" }, nbformat: 4, nbformat_minor: 5 }, null, indent)}\n`;
const CELLS = [
  { cell_type: "markdown", id: "a", metadata: {}, source: ["# 雨量\n", `![](data:image/png;base64,${PICTURE})`] },
  code(
    "b",
    ["cell = load(1)\n", "plot(cell)"],
    [
      { output_type: "stream", name: "stdout", text: [" 5%\r100%\n", "42 rows\n"] },
      { output_type: "display_data", data: { "image/png": PICTURE, "text/plain": ["<Figure>"] } },
    ],
  ),
  code("c", "1 / 0", [
    { output_type: "error", ename: "ZeroDivisionError", evalue: "by zero", traceback: ["\x1b[31mline 1\x1b[0m"] },
  ]),
];

function opened(text = notebook(CELLS)) {
  const s = fileSession({ "n.ipynb": text });
  return { ...s, cells: (name = "n.ipynb") => JSON.parse(s.text(name)).cells };
}

describe("reading", () => {
  test("gives each cell's source and outputs, without base64", async () => {
    expect((await opened().read("n.ipynb")).split("\n").slice(2)).toEqual([
      "1:[cell 1: markdown]",
      "2:# 雨量",
      expect.stringMatching(/^3:!\[\]\(data:image\/png;base64,\[… \d+ characters cut …\]/),
      "4:[cell 2: code]",
      "5:cell = load(1)",
      "6:plot(cell)",
      "[out: 100%]",
      "[out: 42 rows]",
      "[out: image/png, not shown]",
      "[out: <Figure>]",
      "7:[cell 3: code]",
      "8:1 / 0",
      "[out: ZeroDivisionError: by zero]",
      "[out: line 1]",
    ]);
  });

  test("cuts a long output, and says where the whole is", async () => {
    const s = opened(notebook([code("a", "train()", [{ text: numbered(5000, (n) => `epoch ${n}`) }])]));
    expect(await s.read("n.ipynb")).toEndWith("[out: epoch 5000]\n[Full output: .cells[0].outputs in the JSON.]");
  });

  test("pages a notebook of many megabytes", async () => {
    const outputs = [{ data: { "image/png": PICTURE.repeat(5) } }];
    const s = opened(notebook(Array.from({ length: 300 }, (_, n) => code(`c${n}`, `f(${n})`, outputs))));
    expect(await s.read("n.ipynb")).toEndWith("[Of 600 lines. Go on with offset 401.]");
    expect(await s.read("n.ipynb", { offset: 600 })).toContain("\n600:f(299)\n");
  });

  test("gives the text after an embedded picture, and no mark that leads into its base64", async () => {
    const source = `![](data:image/png;base64,${PICTURE}) shows the rain`;
    const s = opened(notebook([{ ...CELLS[0], source }]));
    expect(await s.read("n.ipynb")).toEndWith("2:![](data:image/png;base64,[… 5200 characters cut …]) shows the rain");
  });

  test("shows a damaged notebook as it is stored, without base64", async () => {
    const content = await opened(`<<<<<<< HEAD\n${notebook(CELLS)}`).read("n.ipynb");
    expect(content).toContain("not a valid notebook");
    expect(content).not.toContain(PICTURE.slice(0, 200));
  });
});

describe("changing", () => {
  test.each([
    ["as Jupyter saves it", (text) => text],
    ["with CRLF and a byte-order mark", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
    ["on one line", (text) => JSON.stringify(JSON.parse(text))],
  ])("an edit of what was shown changes only that source, in a notebook %s", async (_, saved) => {
    const s = opened(saved(notebook(CELLS)));
    expect(await s.edit("n.ipynb", "load(1)\nplot", 'load("a\\b")\nshow')).toEndWith("edited lines 5-6");
    const source = ['cell = load("a\\b")\n', "show(cell)"];
    expect(s.text("n.ipynb")).toBe(saved(notebook(CELLS.with(1, { ...CELLS[1], source }))));
  });

  test("renaming leaves the headers alone", async () => {
    const s = opened();
    await s.edit("n.ipynb", "cell", "rain", { replace_all: true });
    expect(s.cells()).toEqual(CELLS.with(1, { ...CELLS[1], source: ["rain = load(1)\n", "plot(rain)"] }));
  });

  test("a patch adds and deletes cells, and the others keep their outputs", async () => {
    const s = opened();
    await s.patch("n.ipynb", tagOf(await s.read("n.ipynb")), "@@3+\n+[cell 2: code]\n+import os\n@@7-8\n");
    const added = { ...code(expect.any(String), ["import os"]), execution_count: null };
    expect(s.cells()).toEqual([CELLS[0], added, CELLS[1]]);
  });

  test("a cell's type can be changed", async () => {
    const s = opened();
    await s.edit("n.ipynb", "[cell 3: code]", "[cell 3: markdown]");
    expect(s.cells()[2]).toEqual({ cell_type: "markdown", id: "c", metadata: {}, source: ["1 / 0"] });
  });

  test("cells can be appended, and written as a new notebook", async () => {
    const s = opened();
    await s.read("n.ipynb");
    await s.append("n.ipynb", "[cell: markdown]\nThe end\n");
    expect(s.cells().at(-1).source).toEqual(["The end"]);
    await s.write("new.ipynb", "[cell: code]\nx = 1\n");
    expect(s.cells("new.ipynb")[0].source).toEqual(["x = 1"]);
  });

  test("the JSON itself can be edited and replaced", async () => {
    const s = opened();
    await s.read("n.ipynb");
    await s.edit("n.ipynb", '"kernel": "python3"', '"kernel": "julia"');
    expect(s.text("n.ipynb")).toBe(notebook(CELLS).replace("python3", "julia"));
    await s.write("n.ipynb", notebook([]));
    expect(s.cells()).toEqual([]);
  });

  test.each([
    ["an edit that breaks the JSON", (s) => s.edit("n.ipynb", '"kernel": "python3"', '"kernel": "a"b"')],
    ["an edit that loses the cells", (s) => s.edit("n.ipynb", '"cells"', '"rows"')],
    ["plain source", (s) => s.write("n.ipynb", "x = 1\n")],
    ["a new file that is no JSON", (s) => s.write("new.ipynb", '{"cells": [')],
    ["text before the first cell", (s, shown) => s.patch("n.ipynb", tagOf(shown), "@@0+\n+x = 1")],
    ["the read as it was shown", (s, shown) => s.write("n.ipynb", shown)],
    ["an output among the source", (s) => s.write("n.ipynb", "[cell 2: code]\nplot()\n[out: 42 rows]\n")],
    ["a hidden picture's mark", (s, shown) => s.patch("n.ipynb", tagOf(shown), `@@3\n+${/^3:(.*)/m.exec(shown)[1]}`)],
    ["a cell's header in another file", (s) => s.write("a.py", "[cell 2: code]\nplot(cell)\n")],
  ])("%s is refused", async (_, change) => {
    const s = opened();
    expect(await change(s, await s.read("n.ipynb"))).toMatch(/^(Refused|Nothing was changed)/);
    expect(s.text("n.ipynb")).toBe(notebook(CELLS));
  });

  test("a damaged notebook can be mended in steps, and is reported until it is", async () => {
    const s = opened(`<<<<<<<\n${notebook(CELLS)}>>>>>>>\n`);
    expect(await s.edit("n.ipynb", "<<<<<<<\n", "")).toContain("still not valid");
    expect(await s.edit("n.ipynb", ">>>>>>>\n", "")).not.toContain("valid");
  });

  test("the rows of any notebook, written over any other, give its sources", async () => {
    const source = fc.string({ unit: fc.constantFrom("a", "中", "\n", '"', "\\", "[cell 1: code]"), maxLength: 6 });
    const sources = fc.array(source, { minLength: 1, maxLength: 4 });
    const cellsOf = (texts) => texts.map((text, n) => code(`c${n}`, text));
    const property = fc.asyncProperty(sources, sources, fc.constantFrom(0, 1, 2), async (old, now, indent) => {
      const s = opened(notebook(cellsOf(old), indent));
      s.put({ "other.ipynb": notebook(cellsOf(now)) });
      const rows = Array.from((await s.read("other.ipynb")).matchAll(/^\d+:(.*)/gm), ([, row]) => `${row}\n`);
      await s.read("n.ipynb");
      await s.write("n.ipynb", rows.join(""));
      expect(s.cells().map((cell) => [cell.source].flat().join(""))).toEqual(now);
    });
    await fc.assert(property, { seed: 7, numRuns: 200 });
  });
});
