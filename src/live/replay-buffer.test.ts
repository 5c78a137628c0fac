import { expect, test } from "bun:test";
import fc from "fast-check";
import { Transcript } from "../core/transcript.ts";
import { ReplayBuffer } from "./replay-buffer.ts";

const text = fc.constantFrom("a", "汉", "\n", "x".repeat(5000));
const message_id = fc.constantFrom("m1", "m2");
const call_id = fc.constantFrom("c1", "c2");
const of = (type, fields) => fc.record({ type: fc.constant(type), ...fields });
const event = fc.oneof(
  of("user_message", { text }),
  of("delta", { text, message_id }),
  of("reasoning", { text, message_id }),
  of("discard", { message_id }),
  of("status", { text }),
  of("notice", { text }),
  of("tool_start", { call_id, message_id, name: fc.constant("bash"), args: fc.constant({}) }),
  of("tool_output", { call_id, text }),
  of("tool_result", { call_id, content: text, is_error: fc.boolean() }),
  of("round", { prompt_tokens: fc.nat(), cached: fc.nat() }),
  of("done", { finish_reason: fc.constant("stop") }),
);

function after(events, transcript = new Transcript()) {
  for (const each of events) transcript.hear(each);
  return transcript;
}

/** What a call printed before its turn ended is not kept. */
const shown = ({ items, rounds }) => ({
  rounds,
  items: items.map((item) => (item.state === "interrupted" ? { ...item, content: "" } : item)),
});

test("old turns are left to the log, from an entry that it names", () => {
  let turns = 0;
  const replayBuffer = new ReplayBuffer(() => turns + 1);
  while (turns < 100) {
    const noise = Array.from({ length: 1000 }, (_, at) => Bun.hash(`${turns} ${at}`).toString(36)).join("");
    replayBuffer.add({ type: "user_message", turn_id: ++turns, text: noise });
    replayBuffer.add({ type: "done" });
  }
  const { past } = replayBuffer.parts(false);
  expect([past.length < 100, past[0].turn_id, past.at(-2).turn_id]).toEqual([true, replayBuffer.since, 100]);
});

test("a transcript is the same with an observer, with none, and after a catch-up at any point", () => {
  const holds = (events) => {
    const watched = after(events, new Transcript({ added() {}, changed() {}, removed() {} }));
    expect(after(events).items).toEqual(watched.items);
    const replayBuffer = new ReplayBuffer(() => 1);
    for (const [at, each] of events.entries()) {
      replayBuffer.add(each);
      const { past, present } = replayBuffer.parts(true);
      const late = Object.assign(new Transcript(), JSON.parse(JSON.stringify(shown(after(past)))));
      expect(shown(after([...present, ...events.slice(at + 1)], late))).toEqual(shown(watched));
    }
  };
  fc.assert(fc.property(fc.array(event, { maxLength: 25, size: "max" }), holds), { seed: 1, numRuns: 200 });
});
