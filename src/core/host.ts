interface BareSignal {
  readonly aborted: boolean;
  readonly reason: unknown;
  addEventListener(type: "abort", listener: () => void): void;
  removeEventListener(type: "abort", listener: () => void): void;
}

/** The platform's `AbortSignal` type if it has one, so that a tool can pass the signal to `fetch`. */
export type Signal = typeof globalThis extends { AbortSignal: { prototype: infer S } } ? S : BareSignal;

/** The part of `AbortController` that the library uses. */
export interface Canceller {
  readonly signal: Signal;
  abort(reason?: unknown): void;
}

/** An HTTP request. The host must not follow redirects, which could send the API key to another server. */
export interface HttpRequest {
  method: "GET" | "POST";
  url: string;
  headers: Record<string, string>;
  body?: string;
  /** The host must close the connection when this aborts. */
  signal: Signal;
}

export interface HttpResponse {
  status: number;
  /** Returns a header's value. `name` is in lower case. */
  header(name: string): string | undefined;
  /** The body as decoded text, in chunks as it arrives. */
  body: AsyncIterable<string>;
}

/** Everything that the library needs from the platform that it runs on. */
export interface Host {
  /** Sends a request, and resolves once the response's headers have arrived. */
  http(request: HttpRequest): Promise<HttpResponse>;
  /** Returns a new `AbortController`, or `plainCanceller()` if the platform has none. */
  canceller(): Canceller;
  /** Returns the time in milliseconds since 1970. */
  now(): number;
  /** Calls `action` once after `ms`. Returns a function that cancels the timer. */
  after(ms: number, action: () => void): () => void;
  /** Logs a message. `isFault` marks a bug in the application's own code, such as a listener that throws. */
  log(message: string, isFault?: boolean): void;
}
