import { expect, test } from "bun:test";
import fc from "fast-check";
import { scratchFolder } from "../../../test/support/files.ts";
import { fillCommandTemplate } from "../../workspace/shell/template.ts";
import { parseFrontMatter } from "../../workspace/text/front-matter.ts";

test.each([
  ["description: Use when: it fails # or #42", "Use when: it fails # or #42"],
  ['Description: "Quoted: yes"', "Quoted: yes"],
  ['description: "PDF" files: read them', '"PDF" files: read them'],
  ["description: [beta] Reads files", "[beta] Reads files"],
  ["description：中文：说明", "中文：说明"],
  ["description: >\n  Two\n  lines", "Two lines\n"],
  ["# A comment\ndescription: Two\n\tlines\n# Another", "Two lines"],
  ["description: @mention *it* `now`", "@mention *it* `now`"],
])("front matter %j is read as it was meant", (line, description) => {
  for (const end of ["\n", "\r\n"])
    expect(parseFrontMatter(`--- \n${line}\nother: {\n---\nBody\n---\nMore`.replaceAll("\n", end))).toMatchObject({
      fields: { description },
      body: "Body\n---\nMore",
    });
});

test("tools are read though they are indented with tabs, or their text is not YAML", () => {
  const tools =
    'tools:\n\t- name: a\n\t  description: Use when: needed\n\t  command: "$X" echo: ${who}\n\t  args:\n\t\t\twho: a name';
  expect(parseFrontMatter(`---\n${tools}\n---\n`).fields.tools).toEqual([
    { name: "a", description: "Use when: needed", command: `"$X" echo: $\{who}`, args: { who: "a name" } },
  ]);
  expect(() => parseFrontMatter("---\nname: a\nBody")).toThrow(/no closing/);
});

test("an argument stays one piece of text, however the command quotes it", () => {
  const cwd = scratchFolder({ a: "" });
  const X = "$".concat("{x}");
  const templates = [
    `printf '<%s>' ${X}`,
    `printf '<%s>' "${X}"`,
    `printf '<%s>' '${X}'`,
    `printf '<%s>' "$(printf %s ${X}.)" | sed '$s/.>$/>/'`,
    `cat <<END | head -c -1\n<${X}>\nEND`,
    `# Don't\nprintf '<%s>' ${X}`,
  ];
  const text = fc
    .array(fc.constantFrom(..."'\"\\ *;$`\n()#汉", "$(echo b)", "END", X), { maxLength: 8 })
    .map((all) => all.join(""));
  fc.assert(
    fc.property(text, fc.constantFrom(...templates), (x, template) => {
      expect(Bun.spawnSync(["bash", "-c", fillCommandTemplate(template, { x }, "/")], { cwd }).stdout.toString()).toBe(
        `<${x}>`,
      );
    }),
    { seed: 3, numRuns: 150 },
  );
  expect(() => fillCommandTemplate(`echo $((${X} + 1))`, { x: "a[$(echo)]" }, "/")).toThrow("x must be a whole number");
});
