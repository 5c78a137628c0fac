import type { SessionEvent } from "#cjh-core";
import { tailOf } from "#cjh-core/toolkit";

const OUTPUT_CHARS = 8000;

/** Of compressed events. What is older is in the log, though without notices and timings. */
const ENDED_BYTES = 256 * 1024;

/** A session's latest events, for a watcher that comes late. */
export class ReplayBuffer {
  /** The id of the first entry of the log that it tells of. */
  since: number;
  readonly #nextId: () => number;
  /** The latest turns that have ended, compressed: most sessions never get a late watcher. */
  readonly #ended: { bytes: Uint8Array<ArrayBuffer>; nextId: number }[] = [];
  #events: SessionEvent[] = [];
  /** When each question that still waits expires. */
  readonly #deadlines = new Map<string, number>();

  /** `nextId` gives the id of the entry that will be logged next. */
  constructor(nextId: () => number) {
    this.#nextId = nextId;
    this.since = nextId();
  }

  add(event: SessionEvent): void {
    const events = this.#events;
    if (events.at(-1)?.type === "status") events.pop();
    const last = events.at(-1);
    if (
      (event.type === "delta" || event.type === "reasoning") &&
      last?.type === event.type &&
      last.message_id === event.message_id
    )
      events[events.length - 1] = { ...event, text: last.text + event.text };
    else if (event.type === "tool_output" && last?.type === event.type && last.call_id === event.call_id)
      events[events.length - 1] = { ...event, text: tailOf(last.text + event.text, OUTPUT_CHARS) };
    else events.push(event);
    if (event.type === "approval_request") this.#deadlines.set(event.request_id, Date.now() + event.expires_in_ms);
    if (event.type === "approval_resolved") this.#deadlines.delete(event.request_id);
    if (event.type !== "done") return;
    const kept = JSON.stringify(events.filter(({ type }) => type !== "tool_output"));
    // A copy, since the compressor's own buffer may be as large as what it was given.
    this.#ended.push({ bytes: new Uint8Array(Bun.zstdCompressSync(kept, { level: 1 })), nextId: this.#nextId() });
    this.#events = [];
    while (this.#ended.length > 1 && this.#ended.reduce((sum, { bytes }) => sum + bytes.length, 0) > ENDED_BYTES)
      this.since = this.#ended.shift()?.nextId ?? this.since;
  }

  /** What is over, and what is under way if the session `isActive`. Only a question that still waits is asked again. */
  parts(isActive: boolean): { past: SessionEvent[]; present: SessionEvent[] } {
    const cut = isActive ? 0 : this.#events.length;
    const present = this.#events.slice(cut).flatMap((event): SessionEvent[] => {
      if (event.type !== "approval_request") return event.type === "approval_resolved" ? [] : [event];
      const deadline = this.#deadlines.get(event.request_id);
      return deadline ? [{ ...event, expires_in_ms: deadline - Date.now() }] : [];
    });
    const ended = this.#ended.flatMap(({ bytes }): SessionEvent[] =>
      JSON.parse(Bun.zstdDecompressSync(bytes).toString()),
    );
    return { past: [...ended, ...this.#events.slice(0, cut)], present };
  }
}
