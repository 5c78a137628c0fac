import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const CALLS = [
  ["read_file", { path: "a.txt" }],
  ["edit", { path: "a.txt", old_string: "one", new_string: "two" }],
  ["bash", { command: "cat a.txt" }],
] as const;

/** Listed for the model, and not used. */
const EXTENSIONS = {
  "skills/a.md": "---\nname: a\ndescription: A skill.\n---\nText.",
  "plugins/b/plugin.json": JSON.stringify({
    tools: [{ name: "b", command: "b.sh" }],
  }),
  "plugins/b/b.sh": "",
};

/**
 * Runs one ordinary turn in `folder`, and one with extensions, and gives the files that list the functions they used. A
 * build that lays those side by side touches fewer pages.
 */
export async function rehearse(executable: string, folder: string): Promise<string[] | false> {
  const plain = await turn(executable, join(folder, "plain"), {});
  const extended = await turn(executable, join(folder, "extended"), EXTENSIONS);
  return plain && extended ? [plain, extended] : false;
}

async function turn(executable: string, folder: string, config: Record<string, string>): Promise<string | false> {
  const [home, work, order] = [join(folder, "home"), join(folder, "work"), join(folder, "order")];
  for (const each of [home, join(work, ".git")]) mkdirSync(each, { recursive: true });
  writeFileSync(join(work, "a.txt"), "one\n");
  for (const [path, text] of Object.entries(config)) await Bun.write(join(home, ".cjh", path), text);
  const left = [...CALLS];
  const fetch = (): Response => {
    const [name, args] = left.shift() ?? [];
    const call = { index: 0, id: `c${left.length}`, function: { name, arguments: JSON.stringify(args) } };
    const choices = [{ delta: name ? { tool_calls: [call] } : { content: "Done." }, finish_reason: "stop" }];
    const headers = { "content-type": "text/event-stream" };
    return new Response(`data: ${JSON.stringify({ choices })}\n\ndata: [DONE]\n\n`, { headers });
  };
  try {
    await using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch });
    const model = { CJH_BASE_URL: `${server.url}v1`, CJH_MODEL: "scripted" };
    const env = { PATH: process.env.PATH, HOME: home, USERPROFILE: home, ...model, BUN_BYTECODE_ORDER_OUT: order };
    await Bun.spawn([executable, "-p", "Go."], {
      cwd: work,
      env,
      stdio: ["ignore", "ignore", "ignore"],
      timeout: 20_000,
    }).exited;
  } catch {
    // Where nothing may run or listen during a build, the executable is only a little larger in memory.
  }
  return existsSync(order) && order;
}
