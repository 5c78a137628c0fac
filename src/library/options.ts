import type { CompactionSettings } from "../core/compaction/settings.ts";
import { CjhError } from "../core/errors.ts";
import type { SessionEvent } from "../core/events.ts";
import type { Host } from "../core/host.ts";
import type { Model, Prices } from "../core/model.ts";
import type { SessionOptions, Workings } from "../core/session-options.ts";
import type { Limits } from "../core/tally.ts";
import type { Tool } from "../core/tool.ts";
import type { TurnResult } from "../core/turn.ts";
import type { RequestParameters } from "../models/connection.ts";
import type { ProtocolName } from "../models/presets.ts";

type EventOf<Type> = SessionEvent & { type: Type };

/** Ways to hear a turn. One that throws is logged, and the turn goes on. */
export interface Callbacks {
  /** The next piece of the reply. */
  onText?(text: string): unknown;
  /** The next piece of the model's thinking. */
  onReasoning?(text: string): unknown;
  /** What was heard of this round's reply is void. It comes again, or the turn fails. */
  onDiscard?(): unknown;
  /** A tool is about to run: `name`, `args`, `call_id`. */
  onToolCall?(call: EventOf<"tool_start">): unknown;
  /** It has run: `name`, `content`, `is_error`, `call_id`. */
  onToolResult?(result: EventOf<"tool_result">): unknown;
  /** The model has answered one request: `prompt_tokens`, `cached`, `completion_tokens`. */
  onRound?(round: EventOf<"round">): unknown;
  /** A warning, such as that a file or a parameter had to be left out. */
  onNotice?(text: string): unknown;
  /** The turn has finished or failed, and the next may start from here. A cancelled turn does not call it. */
  onDone?(result: TurnResult): unknown;
}

/** What a session may set for itself. Given to `createAgent`, it is the default for that agent's sessions. */
export interface SessionSettings extends Callbacks, Workings {
  /** The system prompt. None by default. */
  system?: string;
  /** A model's name at the agent's server, or a `Model` of your own. */
  model?: string | Model | undefined;
  /** Merged over the agent's, field by field. */
  parameters?: RequestParameters;
  /** From `tool` or `connectMcp`. */
  tools?: readonly Tool[];
  /**
   * The most messages in a request, beside the system prompt: 20, or all with `compaction`. Older ones are forgotten.
   * A call stays with its result, and the running turn is never cut.
   */
  window?: number;
  /** How many replies of one turn may call tools: 5. One more fails the turn with the code `limit`. */
  toolRounds?: number;
  /**
   * In place of the window: cuts long results, folds old ones to a line when that pays, and summarises old turns. The
   * model can read back the whole of each, with a tool named `read_whole`.
   */
  compaction?: boolean | CompactionSettings;
  /** Caps on a turn's requests, tokens and time. None by default. */
  limits?: Limits;
  /** In place of `system`: asked at the start of each turn, with the keys of the notes that the model has. */
  brief?: SessionOptions["brief"];
}

/** Where the model is, and how it is reached. */
export interface AgentOptions extends SessionSettings {
  /**
   * `openai`, `anthropic`, `deepseek`, `glm`, `dashscope`, `gemini`, `kimi`, `openrouter` or `ollama`. It fills in
   * `baseUrl`, `model` and `protocol`.
   */
  provider?: string;
  /** Such as `https://api.openai.com/v1`, or the whole endpoint. */
  baseUrl?: string | undefined;
  /** Of several, the next is tried when one is refused or limited. With none, requests carry none. */
  apiKey?: string | readonly (string | undefined)[] | undefined;
  /** `chat` (Chat Completions, the default), `responses`, `anthropic` or `ollama`. */
  protocol?: ProtocolName;
  /** More headers for each request. */
  headers?: Record<string, string>;
  /** How long the server may send nothing: 60,000. The turn then fails with the code `timeout`. */
  timeoutMs?: number;
  /** For a failure that may pass: 2. A reply that has begun to show is not retried. */
  maxRetries?: number;
  /** The model's, in tokens, for `compaction`. */
  contextWindow?: number;
  /** Dollars for a million tokens, for a turn's `summary.cost` and to judge when a fold pays. */
  prices?: Prices;
  /** Any of HTTP, clock, timers and log, in place of the platform's. */
  host?: Partial<Host>;
}

/** `own` over `base`. What it leaves undefined stays as it was. */
export function mergeSettings<T extends object>(base: T, own: Partial<T>): T {
  const all = { ...base } as Record<string, unknown>;
  for (const [name, value] of Object.entries(own)) {
    if (value === undefined) continue;
    const mergesByField = name === "parameters" || name === "extraBody";
    all[name] = mergesByField ? mergeSettings(all[name] ?? {}, value ?? {}) : value;
  }
  return all as T;
}

/** Refuses a mistake in the application's own call. */
export function assertUsage(condition: unknown, message: string): asserts condition {
  if (!condition) throw new CjhError("usage", message);
}

/** A password in one would end up in error messages. */
export const isHttpUrl = (url: string): boolean => /^https?:\/\/[^\s/@]+(\/\S*)?$/i.test(url);
