import type { SessionEvent } from "../core/events.ts";

/** One turn's events, until they are read. */
export class EventQueue {
  hasEnded = false;
  #events: SessionEvent[] = [];
  #wake: (() => void) | undefined;
  #isRead = false;

  push(event: SessionEvent): void {
    const last = this.#events.at(-1);
    // Most turns are never iterated, and an event for each token would outweigh the text many times.
    const isText = event.type === "delta" || event.type === "reasoning";
    if (!this.#isRead && isText && last?.type === event.type) last.text += event.text;
    else this.#events.push({ ...event });
    this.hasEnded = event.type === "done";
    this.#wake?.();
  }

  async *read(): AsyncGenerator<SessionEvent> {
    this.#isRead = true;
    while (this.#events.length > 0 || !this.hasEnded) {
      if (this.#events.length === 0)
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
      yield* this.#events.splice(0);
    }
  }
}
