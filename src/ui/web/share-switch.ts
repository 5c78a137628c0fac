import type { SessionController } from "../../live/session-controller.ts";
import type { Sharing } from "./sharing.ts";

/** What a terminal keeps for `/web`. The server loads on first use. */
export class ShareSwitch {
  #sharing: Sharing | undefined;
  #bind = "";

  /** Does what `/web word` says, and resolves to what came of it. */
  async set(controller: SessionController, word: string): Promise<string> {
    if (word && word !== this.#bind) await this.close();
    if (/^(off|stop)$/i.test(word)) return "This session is not served.";
    if (!this.#sharing) {
      this.#sharing = (await import("./sharing.ts")).share(controller, word);
      this.#bind = word;
    }
    return this.#sharing.show(controller);
  }

  /** Serves the session that the terminal has moved to, if it is serving at all. */
  follow(controller: SessionController): void {
    this.#sharing?.follow(controller);
  }

  async close(): Promise<void> {
    await this.#sharing?.close();
    this.#sharing = undefined;
  }
}
