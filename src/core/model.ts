import type { Signal } from "./host.ts";
import type { Json, JsonObject } from "./json.ts";

export interface Call {
  id: string;
  name: string;
  /** JSON text. In a `Reply` it is as the model sent it; in a message it is always a valid object. */
  args: string;
  /** What the provider attached, for that provider alone. */
  extra?: Json;
}

/** An image or a PDF. */
export interface Attachment {
  name: string;
  mime: string;
  /** Base 64. */
  data: string;
}

/** An image or another file that the provider fetches itself. */
export interface Link {
  name: string;
  mime: string;
  url: string;
  /** Milliseconds since 1970. From then on the model gets a note in its place. */
  expiresAt?: number;
}

export type Enclosure = Attachment | Link;

export interface UserMessage {
  type: "user";
  /** Its entry in the log. */
  id?: number;
  text: string;
  files?: Enclosure[];
  /** Set where cjh speaks and not the user: the key of the note. */
  note?: string;
  /** It has been cut to its ends. */
  folded?: boolean;
}

export interface AssistantMessage {
  type: "assistant";
  id?: number;
  text: string;
  calls: Call[];
  reasoning?: string;
  /** The provider that `reasoning` and every `extra` came from, and the only one that gets them back. */
  origin?: string;
  extra?: Json;
  /** `extra` is valid only after the very prefix that it was made for. */
  bound?: boolean;
}

export interface ResultMessage {
  type: "result";
  callId: string;
  name: string;
  text: string;
  files?: Attachment[];
  isError?: boolean;
  /** Where the tool's own output ends in `text`, and the remarks on it begin. */
  footerAt?: number;
  /** The file that holds the whole, where `text` is an excerpt. */
  spill?: string;
  view?: View;
  /** The call whose result holds what this one would have. */
  sameAs?: string;
  folded?: boolean;
}

/** The file that a call and its result show the model, and the first and last line where they show a stretch. */
export interface View {
  path: string;
  lines?: [number, number];
}

/** Never changed once made, so a protocol may cache its wire form by identity. */
export type Message = UserMessage | AssistantMessage | ResultMessage;

export interface Usage {
  /** Includes `cached` and `written`. */
  prompt: number;
  cached: number;
  /** Written to the cache, where the provider counts that apart. */
  written?: number;
  completion: number;
}

/** What the model is told of a tool. */
export interface ToolSpec {
  name: string;
  description: string;
  /** JSON Schema. */
  parameters: JsonObject;
}

export interface Prompt {
  system: string;
  tools: readonly ToolSpec[];
  messages: readonly Message[];
}

export interface ModelRequest extends Prompt {
  sessionId: string;
  purpose: "turn" | "summary" | "task";
  signal: Signal;
  /** The tokens that the window and the budget leave for the reply, where they set a bound. */
  fits?: number;
  affords?: number;
}

export type Part =
  | { type: "text" | "reasoning"; text: string }
  /** The reply's next call, once its arguments are whole. Optional: `Reply.calls` has them all. */
  | { type: "call"; call: Call }
  /** An attempt that came to nothing was still billed. */
  | { type: "spent"; usage: Usage }
  /** All parts so far are void. */
  | { type: "discard" }
  /** What the reply waits for, and how much of that is done, from 0 to 1. */
  | { type: "status"; text: string; progress?: number }
  | { type: "notice"; text: string };

export interface Reply {
  message: AssistantMessage;
  /** The output limit ended it. */
  cut: boolean;
  usage?: Usage;
  /** What had to be left out of the history to get this reply: what was `attached` to replies, or `files`. */
  dropped?: ("attached" | "files")[];
  /** The model that answered, where that is not the one that was asked. */
  model?: string;
}

/** Dollars for a million tokens. */
export interface Prices {
  input: number;
  cached: number;
  /** Of input that is written to the cache, where that costs more. */
  written?: number;
  output: number;
}

export function costOf(
  { prompt, cached, written = 0, completion }: Usage,
  prices: Prices | undefined,
): number | undefined {
  if (!prices) return undefined;
  const input =
    (prompt - cached - written) * prices.input + written * (prices.written ?? prices.input) + cached * prices.cached;
  return (input + completion * prices.output) / 1e6;
}

interface ModelFacts {
  window?: number;
  prices?: Prices;
  /** How long an unused prefix stays cached, at the most. */
  cacheMs?: number;
}

/** What answers requests. Give one of your own as `model` to use no server. */
export interface Model {
  /** As the user knows it. Another name means another cache. */
  name: string;
  /** As far as they are known yet. */
  readonly facts: ModelFacts;
  /** Starts to look for more facts. */
  study?(): void;
  /** Does the slow work that a first request would have to, such as loading weights. */
  prepare?(signal: Signal, onPart: (part: Part) => void): Promise<void>;
  /** Where and how it runs, if that is not at a server. */
  describe?(): string;
  /** Frees what it holds. */
  close?(): Promise<void>;
  /** A reply has text or calls. Rejects with a `CjhError`, or with the signal's reason. */
  stream(request: ModelRequest, onPart: (part: Part) => void): Promise<Reply>;
}
