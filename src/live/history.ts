import type { Entry } from "#cjh-core";
import { readHistory } from "../store/sessions/reader.ts";
import type { LiveSession } from "./live-session.ts";

/** What a session has logged before the entry `end`. It comes from the disk, since memory holds only the prompt. */
export function historyOf({ agent, id }: LiveSession, end?: number): Entry[] {
  return readHistory(agent.config.folder, id, end);
}
