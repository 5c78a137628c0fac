import { readdirSync, readFileSync } from "node:fs";

const EXIT_TIMEOUT_MS = 15_000;

function readProcFile(pid: number | string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

/** A process's current (VmRSS) or peak (VmHWM) resident memory, in MiB. */
export function memoryOf(pid: number, field: "VmRSS" | "VmHWM" = "VmRSS"): number {
  return Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readProcFile(pid, "status"))?.[1] ?? 0) / 1024;
}

export function openFilesOf(pid: number): number {
  try {
    return readdirSync(`/proc/${pid}/fd`).length;
  } catch {
    return 0;
  }
}

/** Waits for every process with this run's own HOME to exit. It kills any that remain, and returns their commands. */
export async function findSurvivors(home: string): Promise<string[]> {
  for (const deadline = Date.now() + EXIT_TIMEOUT_MS; ; await Bun.sleep(10)) {
    const left = readdirSync("/proc").filter(
      (pid) => /^\d+$/.test(pid) && readProcFile(pid, "environ").split("\0").includes(`HOME=${home}`),
    );
    if (left.length > 0 && Date.now() < deadline) continue;
    const names = left.map((pid) => readProcFile(pid, "cmdline").replaceAll("\0", " ").slice(0, 80));
    if (left.length > 0) Bun.spawnSync(["kill", "-9", ...left]);
    return names;
  }
}
