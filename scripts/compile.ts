// Usage: bun scripts/compile.ts [OUTFILE] [ENTRY]
import { mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { files } from "../src/platform/embedded-files.ts";
import { build, root } from "./build.ts";

const name = process.platform === "win32" ? "cjh.exe" : "cjh";
const outfile = resolve(process.argv[2] ?? join(root, "dist", name));
const entry = process.argv[3] && resolve(process.argv[3]);

mkdirSync(dirname(outfile), { recursive: true });
const staging = mkdtempSync(`${outfile}.partial-`);
const staged = join(staging, name);
try {
  // An installed package's own folder may be read-only.
  process.chdir(staging);
  await build({ outfile: staged, entry, files });
  renameSync(staged, outfile);
} finally {
  process.chdir(root);
  rmSync(staging, { recursive: true, force: true });
}
