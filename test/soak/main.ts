// Usage: npm run compile && npm run soak -- [SEED] [ROUNDS] [KILLS]. On Linux. CJH_BIN names another executable.
import { join, resolve } from "node:path";
import { soak } from "./soak.ts";

const [seed = "1", rounds = "5000", kills = "200"] = process.argv.slice(2);
const executable = resolve(process.env.CJH_BIN ?? join(import.meta.dir, "../../dist/cjh"));
if (!/^\d+ \d+$/.test(`${rounds} ${kills}`)) throw new Error("Usage: npm run soak -- [SEED] [ROUNDS] [KILLS]");

const counts = await soak({ executable, seed, rounds: Number(rounds), kills: Number(kills) });
for (const name of [...counts.keys()].sort()) console.log(`${String(counts.of(name)).padStart(6)}  ${name}`);
console.log(`Seed ${seed} passed in ${Math.round(performance.now() / 1000)} s.`);
