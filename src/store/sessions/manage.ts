import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { replaceFile } from "../../config/project.ts";
import { noteFile } from "../checkpoints/layout.ts";
import { lock } from "../lock.ts";
import { removeSchedulesOf } from "../schedules.ts";
import { Spill } from "../spill.ts";
import { logPath, sessionsFolder, stateFolder, titleOf, titlePath, unknownSession } from "./format.ts";

/** Its log and, where it was imported, the file that it came from. */
function filesOf(configFolder: string, id: string): string[] {
  const path = logPath(configFolder, id);
  const files = [path, path.slice(0, -1)].filter((each) => existsSync(each));
  if (files.length === 0) throw unknownSession(id);
  return files;
}

/** The log is never rewritten, so the title goes beside it. An empty one brings back the first message's. */
export function renameSession(configFolder: string, id: string, typed: string): void {
  filesOf(configFolder, id);
  const title = titleOf(typed);
  if (title) replaceFile(titlePath(configFolder, id), title);
  else rmSync(titlePath(configFolder, id), { force: true });
}

/** With all that holds its words. Checkpoints stay, so that its changes can still be undone. */
export function deleteSession(configFolder: string, id: string): void {
  const files = filesOf(configFolder, id);
  const release = lock(configFolder, id, (pid) => `Session ${id} is in use by process ${pid}. End that first.`);
  try {
    removeSchedulesOf(configFolder, id);
    const states = stateFolder(configFolder);
    const saved = existsSync(states) ? readdirSync(states).filter((name) => name.startsWith(`${id}.`)) : [];
    const others = [titlePath(configFolder, id), noteFile(configFolder, id)];
    for (const path of [...others, ...saved.map((name) => join(states, name)), ...files])
      rmSync(path, { recursive: true, force: true });
    new Spill(configFolder, id).discard((other) => existsSync(join(sessionsFolder(configFolder), `${other}.jsonl`)));
  } finally {
    release();
  }
}
