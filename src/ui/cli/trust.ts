import { configFolder } from "../../config/folder.ts";
import { loadConfig } from "../../config/load.ts";
import { allRecords, writeRecord } from "../../config/project.ts";
import { trustProject } from "../../live/trust.ts";
import { findPlace } from "../../workspace/paths.ts";
import { type Invocation, usage } from "./arguments.ts";
import { printable, stderr, stdout } from "./terminal.ts";

export async function trust({ flags, launch }: Invocation): Promise<number> {
  if (!flags.project) throw usage("Say what to trust: cjh trust --project");
  const { root, cwd } = findPlace(launch.cwd);
  const config = await loadConfig(launch.env, root, (text) => stderr.line(text));
  if (!config.project)
    throw usage(`There is nothing to trust: the project at ${root ?? cwd} has no files in a .cjh folder of its own.`);
  trustProject(config);
  stdout.line(printable(`Trusted ${root}/.cjh as it is now: ${[...config.project.files.keys()].join(", ")}`));
  return 0;
}

export async function untrust({ flags, launch }: Invocation): Promise<number> {
  if (!flags.project) throw usage("Say what to stop trusting: cjh untrust --project");
  const { root, cwd } = findPlace(launch.cwd);
  writeRecord(configFolder(launch.env), { folder: root ?? cwd, always: [] });
  stdout.line(`${root ?? cwd} is not trusted, and nothing is always allowed there.`);
  return 0;
}

export async function trustList({ launch }: Invocation): Promise<number> {
  const lines = allRecords(configFolder(launch.env)).flatMap(({ folder, trusted, always }) => {
    const grants = [
      ...(trusted ? [`.cjh, while its SHA-256 starts ${trusted.slice(0, 12)}`] : []),
      ...always.map((rule) => `always ${rule}`),
    ];
    return grants.length > 0 ? [folder, ...grants.map((grant) => `  ${grant}`)] : [];
  });
  stdout.line(printable(lines.join("\n")) || "Nothing is trusted.");
  return 0;
}
