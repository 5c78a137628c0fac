import { Context, isObject } from "#cjh-core/toolkit";
import { configFolder } from "../config/folder.ts";
import type { Choice } from "../config/schema.ts";
import { newSessionId } from "../store/sessions/format.ts";
import type { Replayed } from "../store/sessions/replay.ts";
import { LogWriter } from "../store/sessions/writer.ts";
import { realPath, workspaceOf } from "../workspace/paths.ts";
import type { Launch } from "./launch.ts";

export interface OpenLog extends Replayed {
  writer: LogWriter;
}

/** The log of a new session, or of the one to resume. */
export async function openLog(launch: Launch, warn: (message: string) => void): Promise<OpenLog> {
  const folder = configFolder(launch.env);
  const cwd = realPath(launch.cwd);
  if (!launch.resume)
    return {
      context: new Context(),
      head: 0,
      lastId: 0,
      writer: new LogWriter(folder, { id: newSessionId(folder), cwd }),
    };
  const { latestSession, resumeSession } = await import("../store/sessions/resume.ts");
  const id = launch.resume === true ? await latestSession(folder, cwd) : launch.resume;
  return resumeSession(folder, { id, fork: launch.fork, before: launch.forkBefore, cwd }, warn);
}

/** What holds of `launch` for this session. One that began as a chat stays one. */
export function termsOf(launch: Launch, { context, writer }: OpenLog): Launch {
  const chat = launch.chat || context.state.has("chat");
  const isElsewhere = launch.grantsOnlyHere && workspaceOf(writer.identity.cwd) !== workspaceOf(launch.cwd);
  return { ...launch, chat, ...(isElsewhere && { yes: false, noSandbox: false }) };
}

/** What chose the session's model when it last ran. */
export function rememberedChoice({ context }: OpenLog): Choice | undefined {
  const choice = context.state.get("choice");
  return isObject(choice) ? (choice as Choice) : undefined;
}
