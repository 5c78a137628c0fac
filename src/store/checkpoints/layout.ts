import { join } from "node:path";

export const storeFolder = (configFolder: string): string => join(configFolder, "checkpoints");

/** What a session's model is told of the turns that have been undone or redone. */
export const noteFile = (configFolder: string, sessionId: string): string =>
  join(storeFolder(configFolder), "notes", sessionId);
