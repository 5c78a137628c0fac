import { expect } from "bun:test";
import { join, resolve } from "node:path";
import { scratchFolder, writeFiles } from "../support/files.ts";
import { run } from "./programs.ts";
import * as protocols from "./protocols.ts";
import { recordingRelay } from "./relay.ts";
import { MODEL } from "./servers.ts";

export const SET_UP_MS = 1_800_000;
export const TURN_MS = 300_000;

const EXECUTABLE = resolve(process.env.CJH_BIN || join(import.meta.dir, "../../dist/cjh"));

/** A repository and a config folder, where cjh reaches the server through a relay. */
export async function project(server, files) {
  const { url, exchanges } = recordingRelay(server.url);
  const cwd = scratchFolder(files);
  const home = scratchFolder();
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    CJH_CONFIG_DIR: join(home, "config"),
    CJH_BASE_URL: url,
    CJH_MODEL: MODEL,
  };
  const git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"];
  for (const args of ["init", "add .", "commit --message=Start"]) await run([...git, ...args.split(" ")], { cwd, env });

  return {
    exchanges,
    /** What cjh prints for one turn, which must end with `status`. */
    cjh(protocol, args, { settings, status } = {}) {
      writeFiles(home, { "config/settings.json": { ...protocol.settings, ...settings } });
      const options = { cwd, env: { ...env, CJH_PROTOCOL: protocol.name }, timeout: TURN_MS, status };
      return run([EXECUTABLE, "--max-rounds", "4", ...args], options);
    },
    /** Every request to the model so far. None may have been refused, even if cjh then made it in another way. */
    rounds: () =>
      exchanges.flatMap(({ path, request, status, response }) => {
        const protocol = Object.values(protocols).find((each) => each.path === path);
        if (!protocol) return [];
        expect(status, response).toBe(200);
        return { protocol: protocol.name, sent: protocol.sent(request), received: protocol.received(response) };
      }),
  };
}
