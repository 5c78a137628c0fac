import { compaction, history } from "./history.ts";
import { network } from "./network.ts";
import { protocols, requests } from "./requests.ts";
import { tools } from "./tools.ts";
import { turns } from "./turns.ts";

// One suite for every engine. A case takes `{ library, defer }`, where `defer` calls a function once all promises have run.

export const COMMON = { ...turns, ...tools, ...history, ...requests };
export const WHOLE = { ...COMMON, ...compaction, ...protocols };

/** Returns the number of cases that passed, and the errors of the others. An engine without `fetch` passes no `url`. */
export async function runSuite({ whole, chat, ...rest }) {
  const report = { passed: 0, failures: [] };
  for (const [library, cases] of [
    [whole, WHOLE],
    [chat, COMMON],
  ]) {
    for (const [name, run] of Object.entries({ ...cases, ...(rest.url && network) })) {
      await run({ ...rest, library }).then(
        () => report.passed++,
        (error) => report.failures.push(`${name}: ${error}\n${error?.stack}`),
      );
    }
  }
  return report;
}
