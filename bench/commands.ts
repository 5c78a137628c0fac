// Usage: npm run compile && npm run bench:commands -- FOLDER... CJH_BIN names another executable.
// Times a command that appends a line, with the sandbox and undo on, in a tiny repository and in each FOLDER.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { median } from "../test/soak/memory.ts";
import { listen } from "../test/soak/provider.ts";

const CJH = resolve(process.env.CJH_BIN ?? join(import.meta.dir, "../dist/cjh"));
const COMMANDS = 100;
const RUNS = 3;
const APPENDED_FILE = "cjh-bench.txt";

let requestTimes: number[] = [];
const server = await listen(() => {
  const round = requestTimes.push(performance.now());
  const call = { id: `c${round}`, name: "bash", args: { command: `echo ${round} >> ${APPENDED_FILE}` } };
  return { text: "Fine.", calls: round <= COMMANDS ? [call] : [] };
});

/** Runs one turn, and returns the time from each request to the next. */
async function timeRounds(cwd: string, home: string): Promise<number[]> {
  requestTimes = [];
  const env = { PATH: process.env.PATH, HOME: home, CJH_BASE_URL: server.url, CJH_MODEL: "scripted" };
  const child = Bun.spawn([CJH, "-p", "Go."], { cwd, env, stdio: ["ignore", "ignore", "pipe"] });
  if (await child.exited) throw new Error(`cjh failed in ${cwd}: ${await child.stderr.text()}`);
  rmSync(join(cwd, APPENDED_FILE));
  return requestTimes.slice(1).map((time, index) => time - Number(requestTimes[index]));
}

const root = mkdtempSync(join(homedir(), ".cache", "cjh-bench-"));
try {
  const tiny = join(root, "tiny");
  mkdirSync(tiny);
  writeFileSync(join(tiny, "README.md"), "A tiny repository.\n");
  Bun.spawnSync(["git", "init", "-q"], { cwd: tiny });
  const table: Record<string, Record<string, string>> = {};
  for (const folder of [tiny, ...process.argv.slice(2).map((path) => resolve(path))]) {
    const home = mkdtempSync(join(root, "home-"));
    const [firstEver = 0] = await timeRounds(folder, home);
    const runs: number[][] = [];
    while (runs.length < RUNS) runs.push(await timeRounds(folder, home));
    table[basename(folder)] = {
      "First command ever, ms": firstEver.toFixed(0),
      "First of a process, ms": median(runs.map(([first = 0]) => first)).toFixed(0),
      "Each later one, ms": median(runs.flatMap((rounds) => rounds.slice(1))).toFixed(1),
    };
  }
  console.table(table);
} finally {
  rmSync(root, { recursive: true, force: true });
}
process.exit(0);
