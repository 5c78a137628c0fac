import type { Json } from "./json.ts";
import type { Fact, Setup } from "./log.ts";
import type { AssistantMessage, Message, Prompt, ResultMessage } from "./model.ts";
import { shed } from "./shed.ts";

export const INTERRUPTED =
  "Interrupted before it finished. It may have taken effect in part: check before repeating it.";

/** The prompt as a function of the log: apply the same entries, and the next request has the same bytes. */
export class Context {
  setup: Setup = { type: "setup", model: "", system: "", tools: [], notes: {} };
  /** The latest text of each note, whether it is in the system prompt or was appended. */
  notes = new Map<string, string>();
  readonly state = new Map<string, Json | undefined>();
  readonly callIds = new Set<string>();
  #system = "";
  #messages: Message[] = [];
  /** Where the result of each unanswered call goes. */
  #open = new Map<string, number>();

  get prompt(): Prompt {
    return { system: this.#system, tools: this.setup.tools, messages: this.#messages.slice() };
  }

  apply(fact: Fact): void {
    switch (fact.type) {
      case "setup":
        this.#renew(fact);
        break;
      case "user":
        if (fact.note !== undefined) this.notes.set(fact.note, fact.text);
        this.#messages.push(fact);
        break;
      case "assistant":
        this.#reply(fact);
        break;
      case "shed":
        this.#messages = this.#messages.map((message) => shed(message, fact.what));
        break;
      case "state":
        for (const [key, value] of Object.entries(fact.state)) this.state.set(key, value);
        break;
      case "result": {
        const { state = {}, diff: _forTheScreen, ...result } = fact;
        for (const [key, value] of Object.entries(state)) this.state.set(key, value);
        this.#answer(result);
        break;
      }
    }
  }

  #renew(setup: Setup): void {
    this.setup = setup;
    this.notes = new Map(Object.entries(setup.notes));
    for (const message of this.#messages) {
      if (message.type === "user" && message.note !== undefined) this.notes.set(message.note, message.text);
    }
    this.#system = [setup.system, ...Object.values(setup.notes)].filter(Boolean).join("\n\n");
    this.#messages = this.#messages.map(unbind);
  }

  /** Each call is answered as interrupted until its result arrives, so the history is valid wherever the log ends. */
  #reply(message: AssistantMessage): void {
    this.#messages.push(message);
    this.#open = new Map();
    for (const { id, name } of message.calls) {
      this.callIds.add(id);
      this.#open.set(id, this.#messages.length);
      this.#messages.push({ type: "result", callId: id, name, text: INTERRUPTED, isError: true });
    }
  }

  #answer(result: ResultMessage): void {
    const index = this.#open.get(result.callId);
    if (index !== undefined) this.#messages[index] = result;
    this.#open.delete(result.callId);
  }
}

function unbind(message: Message): Message {
  return message.type === "assistant" && message.bound ? { ...message, extra: undefined, bound: false } : message;
}
