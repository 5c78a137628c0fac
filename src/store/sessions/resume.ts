import { existsSync } from "node:fs";
import { join } from "node:path";
import { CjhError, type Entry } from "#cjh-core";
import { plural } from "#cjh-core/toolkit";
import { replaceFile } from "../../config/project.ts";
import { saving } from "../../config/unsaved.ts";
import { draftName, sweepDrafts } from "../../platform/drafts.ts";
import { lock } from "../lock.ts";
import { Spill } from "../spill.ts";
import { listSessions } from "./catalogue.ts";
import { type Header, logPath, newSessionId, sessionsFolder, unknownSession } from "./format.ts";
import { openStored, pathIn } from "./reader.ts";
import { type Replayed, replay } from "./replay.ts";
import { LogWriter } from "./writer.ts";

export async function latestSession(configFolder: string, cwd: string): Promise<string> {
  for await (const session of listSessions(configFolder)) if (session.cwd === cwd && !session.role) return session.id;
  throw new CjhError("usage", `There is no session to continue in ${cwd}. Leave out -c to start one.`);
}

/** Opens a stored session for writing, or a new one that starts as a copy of it. `cwd` serves if its own is gone. */
export async function resumeSession(
  configFolder: string,
  { id, fork, before = Infinity, cwd }: { id: string; fork?: boolean; before?: number; cwd: string },
  warn: (message: string) => void,
): Promise<Replayed & { writer: LogWriter }> {
  const path = logPath(configFolder, id);
  if (!existsSync(path) && !existsSync(path.slice(0, -1))) throw unknownSession(id);
  const ownId = fork ? newSessionId(configFolder) : id;
  const unlock = lock(configFolder, ownId);
  try {
    const stored = await openStored(configFolder, id);
    const { header, damaged, imported } = stored;
    const home = header.cwd && existsSync(header.cwd) ? header.cwd : cwd;
    if (home !== cwd) warn(`Session ${id} belongs to ${home}, so it works there.`);
    const identity = { id: ownId, cwd: home, parent: fork ? id : header.parent };
    if (fork)
      saving("The session cannot be forked", () => new Spill(configFolder, ownId).inherit(new Spill(configFolder, id)));
    if (fork || imported) {
      const kept = pathIn(stored).filter((entry) => !fork || entry.id < before);
      writeWhole(configFolder, { ...header, ...identity }, kept);
    }
    const replayed = await replay(fork ? await openStored(configFolder, ownId) : stored);
    const [first] = damaged;
    if (first) warn(`${path} has ${plural(damaged.size, "damaged line")}, from line ${first}. All the rest was read.`);
    return { ...replayed, writer: new LogWriter(configFolder, identity, unlock) };
  } catch (error) {
    unlock();
    throw error;
  }
}

/** A copy that was cut short must not pass for the session. */
function writeWhole(configFolder: string, header: Header, entries: Iterable<Entry>): void {
  function* lines(): Generator<string> {
    yield `${JSON.stringify(header)}\n`;
    for (const entry of entries) yield `${JSON.stringify(entry)}\n`;
  }
  const [folder, path] = [sessionsFolder(configFolder), logPath(configFolder, header.id)];
  sweepDrafts(folder);
  saving(`The session cannot be saved to ${path}`, () => replaceFile(path, lines(), join(folder, draftName())));
}
