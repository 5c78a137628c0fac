import { mkdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import type { Access } from "#cjh-core";
import { type Found, findSandbox } from "../../../guard/sandbox/find.ts";
import { Territory } from "../../../guard/territory.ts";
import { ITSELF } from "../../../platform/itself.ts";
import type { Mount } from "../../../platform/profile.ts";
import { absolutePath, isWithin, realPath } from "../../../workspace/paths.ts";
import type { Surroundings } from "../../source.ts";
import { foldersOf, readReceipt } from "../install/receipts.ts";
import { type Plugin, type PluginTool, scriptIn } from "../manifest.ts";
import { type Ending, type Run, runProgram } from "../script.ts";
import type { Grant, Job } from "./job.ts";

const MEGABYTES = 256;

/** What a plugin's tool touches, and how it starts. */
export interface Program {
  access: Access;
  start(run: Omit<Run, "command">): Promise<Ending>;
}

let sandbox: Promise<Found | string> | undefined;

export function wasmTool(around: Surroundings, plugin: Plugin, tool: PluginTool): Program {
  const { config, place, sessionId } = around;
  const territory = new Territory(place, { configFolder: config.folder, sessionId, env: config.env, writable: [] });
  const grants = (["write", "read"] as const).flatMap((use) =>
    (tool.folders?.[use] ?? []).map((name) => ({
      name,
      path: realPath(absolutePath(place, name)),
      writes: use === "write",
    })),
  );
  const receipt = isWithin(config.folder, plugin.folder) ? readReceipt(config.folder, plugin.name) : undefined;
  const wanted = foldersOf(tool).filter((each) => !receipt?.granted.includes(each));
  // A relative name was granted as a part of a project, and not as the home folder or wherever a link leads.
  const strayed = grants.find(({ name, path }) => !/^[~/]/.test(name) && !territory.isInWorkspace(path));
  const access: Access = {
    reads: grants.filter(({ writes }) => !writes).map(({ path }) => path),
    writes: grants.filter(({ writes }) => writes).map(({ path }) => path),
    unbounded: wanted.length > 0 ? `the plugin ${plugin.name} wants to ${wanted.join(" and ")}` : undefined,
    scope: wanted.join(" and "),
    asks: strayed && `the plugin's folder ${strayed.name} is ${strayed.path} here, outside any workspace`,
  };
  return {
    access,
    async start(run) {
      const job: Job = {
        module: realPath(scriptIn(plugin, tool.command)),
        tool: tool.name,
        grants,
        megabytes: tool.memory_mb ?? MEGABYTES,
        seconds: run.seconds,
        place,
        configFolder: territory.configFolder,
        secrets: territory.hidden,
        capability: config.settings.capability,
      };
      const open = grants.filter(({ path }) => !job.secrets.some((secret) => isWithin(secret, path)));
      for (const { path } of open.filter(({ writes }) => writes)) mkdirSync(path, { recursive: true });
      if (config.settings.sandbox?.enabled !== false) sandbox ??= findSandbox(territory, config.env);
      const found = config.settings.sandbox?.enabled === false ? undefined : await sandbox;
      const command = [...(typeof found === "object" ? confinement(found, job, open) : []), ...ITSELF];
      return runProgram(
        { ...around, env: { HOME: homedir(), CJH_WASM_JOB: JSON.stringify(job) } },
        { ...run, command },
      );
    },
  };
}

/** A second wall, behind the child's own checks. */
function confinement({ confiner, path: program }: Found, { module, secrets }: Job, grants: Grant[]): string[] {
  const writable = grants.filter(({ writes }) => writes).map(({ path }) => path);
  const hidden = secrets.filter((path) => statSync(path, { throwIfNoEntry: false })?.isDirectory());
  const readable = grants.map(({ path }) => path).filter((path) => !writable.some((each) => isWithin(each, path)));
  const mounts = [
    ...writable.map((path): Mount => ({ path, as: "writable" })),
    ...[...readable, module, process.execPath].map((path): Mount => ({ path, as: "read-only" })),
    ...hidden.map((path): Mount => ({ path, as: "hidden" })),
  ];
  // Process 1 cannot kill itself, as the child's watchdog must.
  return [program, ...confiner.argumentsFor({ mounts, network: false }, "").filter((word) => word !== "--as-pid-1")];
}
