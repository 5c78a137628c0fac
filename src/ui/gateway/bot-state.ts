import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { attempt, parseJson } from "#cjh-core/toolkit";
import { replaceFile } from "../../config/project.ts";

/** As many as one answer to `getUpdates` holds. */
const MAX_HEARD = 100;

const BINDING = v.object({
  /** The listed user who last wrote there. */
  user: v.number(),
  session_id: v.optional(v.string()),
  /** An earlier version set this for an empty session in plan mode. It is applied once, and then removed. */
  planning: v.optional(v.boolean()),
  /** The sessions that it has left with a schedule set. */
  scheduled: v.optional(v.array(v.string())),
});
const STORED = v.object({ heard: v.array(v.number()), chats: v.record(v.string(), BINDING) });

export type Binding = v.InferOutput<typeof BINDING>;

/** What one bot must know after a restart. */
export class BotState {
  readonly chats: Record<string, Binding>;
  /** Ids, and not the highest: after a quiet week, Telegram starts from a random one. */
  #heard: number[];
  readonly #path: string;

  constructor(configFolder: string, botId: string, warn: (text: string) => void) {
    this.#path = join(configFolder, "telegram", `${botId}.json`);
    const stored = attempt(() => v.parse(STORED, parseJson(new TextDecoder().decode(readFileSync(this.#path)))));
    if (!stored && existsSync(this.#path))
      warn(`${this.#path} is damaged, so each Telegram chat starts a new session. /resume finds its last one.`);
    this.chats = stored?.chats ?? {};
    this.#heard = stored?.heard ?? [];
  }

  /** Says whether the update is new. It is stored as heard before it is run, so that no crash repeats it. */
  recordUpdate(updateId: number): boolean {
    if (this.#heard.includes(updateId)) return false;
    this.#heard = [...this.#heard, updateId].slice(-MAX_HEARD);
    this.save();
    return true;
  }

  save(): void {
    replaceFile(this.#path, `${JSON.stringify({ heard: this.#heard, chats: this.chats })}\n`);
  }
}
