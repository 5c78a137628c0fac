import { Client } from "../../live/hub/client.ts";
import type { Hub } from "../../live/hub/hub.ts";
import type { Room } from "../../live/hub/room.ts";
import type { Outbox } from "./outbox.ts";
import { View } from "./view.ts";

/** Shows one turn of a session that the chat has left: that of a schedule which it set there. */
export class Visit {
  readonly #view: View;
  readonly #client: Client;

  constructor(hub: Hub, room: Room, outbox: Outbox, onEnd: () => void) {
    this.#view = new View(outbox, room.controller.redactor.redact);
    this.#client = new Client(hub, (frame) => {
      this.#view.draw(frame);
      if (frame.type === "done") this.end();
      else if (!frame.session_id) onEnd();
    });
    this.#client.enter(room);
  }

  /** Says whether the button was one of its own. */
  press(data: string): boolean {
    const sends = this.#view.cards.find(data)?.choice.sends;
    if (sends) void this.#client.handle(sends);
    return sends !== undefined;
  }

  cancel(): void {
    this.#client.room?.controller.interrupt();
  }

  end(): void {
    this.#client.evict(undefined);
    this.#client.close();
  }
}
