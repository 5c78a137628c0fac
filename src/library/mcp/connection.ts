import {
  Client,
  type ClientOptions,
  type Implementation,
  ProtocolError,
  type RequestOptions,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type Transport,
} from "@modelcontextprotocol/client";
import { unlessAborted } from "../../core/cancel.ts";
import { messageOf } from "../../core/errors.ts";
import type { Host, Signal } from "../../core/host.ts";
import { type Catalogue, fetchCatalogue, MAX_PAGES } from "./catalogue.ts";

/** How long a server gets to hear that its session is over. */
const TERMINATE_TIMEOUT_MS = 200;

/** What a transport may add to the SDK's. */
export interface Wire extends Transport {
  /** Why it ended by itself. */
  ending?: string;
  terminateSession?(): Promise<void>;
}

export interface ConnectionOptions {
  host: Host;
  client: Implementation;
  /** A new one for each handshake. */
  wire(): Wire;
  /** For the handshake, and for the lists. */
  startMs: number;
  /** For a request to answer, or to report progress. */
  callMs: number;
}

/** One handshake, and all that rests on it. */
interface ClientSession {
  client: Client;
  wire: Wire;
  catalogue?: Promise<Catalogue>;
  requests: number;
}

/** One server. It connects on first use, and again on the next use after it was lost. */
export class Connection {
  readonly #options: ConnectionOptions;
  readonly #sessions = new Set<ClientSession>();
  #opening: Promise<ClientSession> | undefined;
  #current: ClientSession | undefined;
  #isClosed = false;

  constructor(options: ConnectionOptions) {
    this.#options = options;
  }

  get isOpen(): boolean {
    return this.#current !== undefined;
  }

  /** The same object until the server says that it has changed, or `refresh` is asked for. */
  catalogue(refresh = false): Promise<Catalogue> {
    return this.#send((session) => {
      if (refresh) session.catalogue = undefined;
      session.catalogue ??= this.#withDeadline((options) => fetchCatalogue(session.client, options)).catch((error) => {
        session.catalogue = undefined;
        throw error;
      });
      return session.catalogue;
    });
  }

  request<T>(
    work: (client: Client, options: RequestOptions) => Promise<T>,
    options: Pick<RequestOptions, "signal" | "onprogress"> = {},
  ): Promise<T> {
    const timeout = this.#options.callMs;
    return this.#send(({ client }) =>
      work(client, { ...options, timeout, resetTimeoutOnProgress: true }).catch((error) => {
        if (!hasCode(error, SdkErrorCode.RequestTimeout) || options.signal?.aborted) throw error;
        throw new Error(`The server gave no answer and no progress for ${timeout / 1000} s. The call may have run.`);
      }),
    );
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const closings = [...this.#sessions].map(async (session) => {
      await this.#withDeadline(async () => session.wire.terminateSession?.(), TERMINATE_TIMEOUT_MS).catch(() => {});
      await this.#closeSession(session);
    });
    await Promise.all(closings);
  }

  /** Only a request that was refused for its session is sent again, since any other may have run. */
  async #send<T>(work: (session: ClientSession) => Promise<T>, isRetry = false): Promise<T> {
    this.#opening ??= this.#open().catch((error) => {
      this.#opening = undefined;
      throw error;
    });
    const session = await this.#opening;
    session.requests++;
    try {
      return await work(session);
    } catch (error) {
      if (hasCode(error, SdkErrorCode.ConnectionClosed))
        throw new Error(`${session.wire.ending ?? "The connection was lost."} The request may have run.`);
      if (!session.wire.sessionId || !isSessionExpired(error)) throw error;
      this.#retire(session);
      if (isRetry) throw error;
    } finally {
      // Requests beside this one are still to learn their own fate.
      if (--session.requests === 0 && session !== this.#current) void this.#closeSession(session);
    }
    return this.#send(work, true);
  }

  /** `initialize` comes first: most servers know nothing newer, and some exit when they are asked. */
  async #open(): Promise<ClientSession> {
    this.#current = await this.#handshake("legacy").catch((error) => {
      const isRefusal = error instanceof ProtocolError || (error instanceof SdkHttpError && error.status === 400);
      if (!isRefusal) throw error;
      return this.#handshake("auto");
    });
    return this.#current;
  }

  async #handshake(mode: "legacy" | "auto"): Promise<ClientSession> {
    if (this.#isClosed) throw new Error("The connection is closed.");
    const onChanged = (): void => {
      session.catalogue = undefined;
    };
    const watch = { autoRefresh: false, debounceMs: 0, onChanged };
    const options: ClientOptions = {
      versionNegotiation: { mode },
      listChanged: { tools: watch, prompts: watch },
      listMaxPages: MAX_PAGES,
      logger: { warn: (...words) => this.#options.host.log(words.join(" ")) },
    };
    const session: ClientSession = {
      client: new Client(this.#options.client, options),
      wire: this.#options.wire(),
      requests: 0,
    };
    this.#sessions.add(session);
    session.client.onclose = () => this.#retire(session);
    session.client.onerror = (error) => this.#options.host.log(`MCP: ${messageOf(error)}`);
    try {
      await this.#withDeadline((limits) => session.client.connect(session.wire, limits));
      return session;
    } catch (error) {
      void this.#closeSession(session);
      throw session.wire.ending && !(error instanceof ProtocolError) ? new Error(session.wire.ending) : error;
    }
  }

  /** One deadline for all the requests of `work`. */
  async #withDeadline<T>(
    work: (options: { signal: Signal; timeout: number }) => Promise<T>,
    ms = this.#options.startMs,
  ): Promise<T> {
    const { host } = this.#options;
    const canceller = host.canceller();
    const { signal } = canceller;
    const cancelTimer = host.after(ms, () => canceller.abort(new Error(`It did not answer within ${ms / 1000} s.`)));
    try {
      return await unlessAborted(host, signal, work({ signal, timeout: 2 * ms }));
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      cancelTimer();
    }
  }

  #retire(session: ClientSession): void {
    if (session !== this.#current) return;
    this.#current = undefined;
    this.#opening = undefined;
  }

  async #closeSession(session: ClientSession): Promise<void> {
    await session.wire.close().catch(() => {});
    this.#sessions.delete(session);
  }
}

function hasCode(error: unknown, code: SdkErrorCode): boolean {
  return error instanceof SdkError && error.code === code;
}

/** The specification says 404. Servers built on its examples say 400, and name the session. */
function isSessionExpired(error: unknown): boolean {
  return (
    error instanceof SdkHttpError && (error.status === 404 || (error.status === 400 && /session/i.test(error.message)))
  );
}
