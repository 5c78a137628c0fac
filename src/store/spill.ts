import { rmdirSync } from "node:fs";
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

  /** A sandbox needs the folder to exist, whether or not anything is spilled. */
  tidy(): void {
    try {
      rmdirSync(this.folder);
    } catch {
      // It holds something, or was never made.
    }
  }

  save(callId: string, text: string): string {
    writePrivate(this.pathOf(callId), text);
    return this.pathOf(callId);
  }
}
