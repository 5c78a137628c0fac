import { expect, onTestFinished, test } from "bun:test";
import { statSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "../../test/support/files.ts";
import { listOpenFiles, listWithLsof } from "./open-files.ts";

const listers = [
  ["this system's way", () => listOpenFiles([])],
  ...(Bun.which("lsof") ? [["lsof", listWithLsof]] : []),
];

test.each(listers)("%s finds another process's files, and how each is open", async (_, list) => {
  const folder = scratchFolder({ "读 me": "", log: "", closed: "" });
  const child = Bun.spawn(["bash", "-c", "exec 3< '读 me' 4>> log; echo ready; read"], { cwd: folder, stdin: "pipe" });
  onTestFinished(() => child.kill());
  await child.stdout.getReader().read();
  const files = list();
  const find = (name) =>
    files.find(({ inode, path }) => inode === statSync(join(folder, name)).ino && path?.startsWith(folder));
  expect(find("log")).toMatchObject({ isWritable: true, program: `bash, process ${child.pid}` });
  expect(find("读 me")).toMatchObject({ isWritable: false, path: join(folder, "读 me") });
  expect(find("closed")).toBeUndefined();
});
