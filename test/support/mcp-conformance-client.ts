// The client that the conformance suite drives: it calls each tool of the server at the URL given, and logs in when told to.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadConfig } from "../../src/config/load.ts";
import { openConfiguredServers } from "../../src/extensions/mcp/status.ts";
import { findWorkspace } from "../../src/workspace/paths.ts";

const folder = mkdtempSync(join(tmpdir(), "cjh-conformance-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
const env = { CJH_CONFIG_DIR: folder };
const { client_id, client_secret } = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
// A name only: the suite's server compares it and fetches nothing.
const oauth = { client_id, client_secret, client_metadata_url: "https://conformance-test.local/client-metadata.json" };
writeFileSync(
  join(folder, "settings.json"),
  JSON.stringify({ mcp_servers: { it: { url: process.argv.at(-1), oauth } } }),
);

async function logIn() {
  const child = Bun.spawn([process.env.CJH_BIN, "mcp", "login", "it"], { env, cwd: folder, stderr: "inherit" });
  for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) {
    const link = /^http:\/\/localhost:\S+/m.exec(text)?.[0];
    if (link) await fetch(link);
  }
  return (await child.exited) === 0;
}

const source = openConfiguredServers(await loadConfig(env, undefined, console.error), findWorkspace(folder));
const context = { signal: new AbortController().signal, emit() {} };
async function callAll() {
  const [{ problem, tools }] = await source.checkServers(true);
  if (problem) throw new Error(problem);
  for (const name of tools) await (await source.find(name).prepare({ a: 2, b: 3 })).run(context);
}

// A user who is asked a third time gives up.
for (let logins = 0; ; logins++) {
  const failure = await callAll().catch((error) => error.message);
  if (failure) console.error(failure);
  if (!failure?.includes("cjh mcp login") || logins === 2 || !(await logIn())) break;
}
await source.close();
process.exit(0);
