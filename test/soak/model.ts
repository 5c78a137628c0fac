import type { Counts, Dice } from "./dice.ts";
import type { Files } from "./files.ts";
import type { History } from "./history.ts";
import { flawIn } from "./validity.ts";
import { type Answer, type Asked, FAULTS } from "./wire.ts";
import { callsFor } from "./work.ts";

/** One request in this many meets a fault. */
const FAULT_EVERY = 25;
/** What a call that finds its file as it expects may still end in. */
const EXCUSED = /^Interrupted|\[interrupted/im;

/** The scripted model, which has the oracles look at each request. */
export class Model {
  /** After this many more rounds it ends its turn. */
  roundsLeft = 0;
  /** Those of the running process. */
  jobs: string[] = [];
  readonly #dice: Dice;
  readonly #counts: Counts;
  readonly #files: Files;
  readonly #history: History;
  #replies = 0;
  #faults = 0;
  #lastCalls: string[] = [];

  constructor(dice: Dice, counts: Counts, files: Files, history: History) {
    this.#dice = dice;
    this.#counts = counts;
    this.#files = files;
    this.#history = history;
  }

  answer({ messages, isSummary }: Asked): Answer {
    const flaw = flawIn(messages);
    if (flaw) throw new Error(`A request is not valid: ${flaw}.`);
    if (isSummary) {
      this.#counts.add("summaries");
      return { text: this.#history.summaryOf(messages), calls: [] };
    }
    this.#history.check(messages);
    const results = messages.filter(({ tool_call_id = "" }) => this.#lastCalls.includes(tool_call_id));
    for (const { tool_call_id = "", content } of results) this.#hear(tool_call_id, content ?? "");
    this.#files.settle();
    return this.#reply();
  }

  #hear(id: string, result: string): void {
    this.jobs.push(...(/^Started (bg-\d+)/.exec(result)?.slice(1) ?? []));
    this.jobs = this.jobs.filter((job) => !result.includes(`[${job}: `));
    if (EXCUSED.test(result)) this.#counts.add("calls cut short");
    else if (this.#files.finished(id)) {
      this.#counts.add("file changes");
      const litter = this.#files.litter();
      if (litter.length > 0) throw new Error(`The workspace is littered with ${litter}.`);
    }
  }

  #reply(): Answer {
    const reply = ++this.#replies;
    const wanted = this.roundsLeft > 1 ? callsFor(reply, this.#files, this.#dice, this.jobs) : [];
    const calls = wanted.map((call, at) => ({ ...call, id: `c${reply}_${at}` }));
    const text = `Reply #${reply}, 好的。`;
    if (this.#dice.below(FAULT_EVERY) === 0) {
      const kind = FAULTS[this.#faults++ % FAULTS.length] ?? "429";
      this.#counts.add(`fault: ${kind}`);
      this.#history.broke(reply);
      this.#lastCalls = [];
      return { text, calls, fault: { kind, at: this.#dice.below(100) / 100 } };
    }
    for (const { id, effect } of calls) if (effect) this.#files.expect(id, effect);
    this.#lastCalls = calls.map(({ id }) => id);
    this.roundsLeft--;
    this.#counts.add("rounds");
    this.#counts.add("calls", calls.length);
    return { text, calls };
  }
}
