import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "../../../test/support/files.ts";
import { createAtomically } from "./atomic.ts";

const script = (call) => `import { createAtomically } from "${import.meta.dir}/atomic.ts"; ${call}`;

test("a new file is whole or absent, whenever its writer is killed", async () => {
  const cwd = scratchFolder();
  const watcher = fs.watch(cwd, () => child.kill("SIGKILL"));
  const child = Bun.spawn([process.execPath, "-e", script('createAtomically("new", Buffer.alloc(5e7))')], { cwd });
  await child.exited;
  watcher.close();
  expect([undefined, 5e7]).toContain(fs.statSync(join(cwd, "new"), { throwIfNoEntry: false })?.size);
});

test("one that finds no room leaves no folder that was made for it", () => {
  const cwd = scratchFolder();
  fs.mkdirSync(join(cwd, "old"));
  const call = script('createAtomically("old/a/b/new", Buffer.alloc(1e6))');
  const { stderr } = Bun.spawnSync(
    ["sh", "-c", `trap '' XFSZ; ulimit -f 9; exec "$0" -e "$1"`, process.execPath, call],
    { cwd },
  );
  expect([`${stderr}`, fs.readdirSync(cwd, { recursive: true })]).toEqual([expect.stringContaining("EFBIG"), ["old"]]);
});

test("one that another program has made meanwhile stays", () => {
  const folder = scratchFolder({ new: "theirs" });
  expect(() => createAtomically(join(folder, "new"), Buffer.from("ours"))).toThrow("EEXIST");
  expect([fs.readdirSync(folder), fs.readFileSync(join(folder, "new"), "utf8")]).toEqual([["new"], "theirs"]);
});
