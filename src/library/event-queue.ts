import type { SessionEvent } from "../core/events.ts";

/** Buffers one turn's events until the application iterates over them. */
export class EventQueue {
  hasEnded = false;
  #events: SessionEvent[] = [];
  #wake: (() => void) | undefined;
  #isRead = false;

  push(event: SessionEvent): void {
    const last = this.#events.at(-1);
    // Deltas are merged until someone iterates. Most turns are never iterated, and an event for each token would take
    // many times the memory of the text.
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
