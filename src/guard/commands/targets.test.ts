import { afterAll, beforeAll, expect, test } from "bun:test";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, relative } from "node:path";
import { analyzeCommand } from "./evaluate.ts";

let root;
beforeAll(() => {
  root = realpathSync(mkdtempSync(join(tmpdir(), "cjh-")));
  const script = "mkdir -p d src/d other; touch a db db2 d/db src/db src/d/db other/x; ln -s db link";
  Bun.spawnSync(["bash", "-ec", script], { cwd: root });
});
afterAll(() => rmSync(root, { recursive: true }));

const overwritesDb = (command) =>
  analyzeCommand(command, root, root).overwritten.some((path) => basename(path) === "db");
const each = (text) => test.each(text.split(/\s*[\n·]\s*/));

each(`echo x > db · : >| db · make &> db · echo x > link · cd d && echo > db · cp a db · cp a link · cp src/db .
  cp src/db d/ · cp -t d src/db · cp -r src/d . · cp -r src/. . · cp -rT src d · echo | tee a db · truncate -s0 d*
  dd if=a of=db · sort -o db a · curl -sSo db x · bash -c 'echo > db'`)("%s writes over the file in place", (command) =>
  expect(overwritesDb(command)).toBe(true),
);

each(`rm db · mv a db · sed -i s/a/b/ db · echo x >> db · tee -a db · cp db db2 · cp a d · cp -r other/. d · cp -n a db
  dd if=db of=a · sort db -o a`)("%s does not", (command) => expect(overwritesDb(command)).toBe(false));

test.each([
  ["rm -r d link", ["d", "link"]],
  ["mv a other", ["a", "other", "other/a"]],
  ["make >> log; touch new", ["log", "new"]],
  ["python3 a db", []],
  ["sed s/a/b/ db | sh", []],
])("the targets of %s", (command, expected) => {
  const { targets } = analyzeCommand(command, root, root);
  expect(targets.map((path) => relative(root, path)).sort()).toEqual(expected);
});
