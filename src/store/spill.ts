import { join } from "node:path";
import { writePrivate } from "./private-files.ts";

/** The wholes of one session's long results. */
export class Spill {
  readonly folder: string;

  constructor(configFolder: string, sessionId: string) {
    this.folder = join(configFolder, "spill", sessionId);
  }

  pathOf(callId: string): string {
    return join(this.folder, `${callId}.txt`);
  }

  save(callId: string, text: string): string {
    writePrivate(this.pathOf(callId), text);
    return this.pathOf(callId);
  }
}
