import type { Entry } from "#cjh-core";
import { isObject } from "#cjh-core/toolkit";
import { configFolder } from "../config/folder.ts";
import type { Choice } from "../config/schema.ts";
import { newSessionId } from "../store/sessions/format.ts";
import { LogWriter } from "../store/sessions/writer.ts";
import { realPath, workspaceOf } from "../workspace/paths.ts";
import type { Launch } from "./launch.ts";

export interface OpenLog {
  writer: LogWriter;
  entries: Entry[];
}

/** The log of a new session, or of the one to resume. */
export async function openLog(launch: Launch, warn: (message: string) => void): Promise<OpenLog> {
  const folder = configFolder(launch.env);
  const cwd = realPath(launch.cwd);
  if (!launch.resume) return { writer: new LogWriter(folder, { id: newSessionId(folder), cwd }), entries: [] };
  const { latestSession, resumeSession } = await import("../store/sessions/resume.ts");
  const id = launch.resume === true ? await latestSession(folder, cwd) : launch.resume;
  return resumeSession(folder, { id, fork: launch.fork, before: launch.forkBefore, cwd }, warn);
}

/** What holds of `launch` for this session. One that began as a chat stays one. */
export function termsOf(launch: Launch, { entries, writer }: OpenLog): Launch {
  const chat = launch.chat || entries.some((entry) => entry.type === "state" && entry.state.chat);
  const isElsewhere = launch.grantsOnlyHere && workspaceOf(writer.identity.cwd) !== workspaceOf(launch.cwd);
  return { ...launch, chat, ...(isElsewhere && { yes: false, noSandbox: false }) };
}

/** What chose the session's model when it last ran. */
export function rememberedChoice({ entries }: OpenLog): Choice | undefined {
  const last = entries.findLast((entry) => entry.type === "state" && isObject(entry.state.choice));
  return last?.type === "state" ? (last.state.choice as Choice) : undefined;
}
