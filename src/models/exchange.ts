import { createParser } from "eventsource-parser";
import { onAbort } from "../core/cancel.ts";
import { CjhError } from "../core/errors.ts";
import type { Host, HttpRequest, HttpResponse } from "../core/host.ts";
import { isObject, type JsonObject, parseJson } from "../core/json.ts";
import type { Part, Reply } from "../core/model.ts";
import { oneLine } from "../core/text.ts";
import { type Connection, hostOf, originOf } from "./connection.ts";
import { Draft } from "./draft.ts";
import { classify, networkFailure, retryAfter } from "./failures.ts";
import { PROTOCOLS } from "./protocols/index.ts";
import { Watchdog } from "./watchdog.ts";

/** Far above any model's output limit. */
const MAX_REPLY_CHARS = 256 * 1024 * 1024;
const MAX_ERROR_CHARS = 64 * 1024;
/** How long the usage and the end of the stream may trail the finish reason. */
const TRAILER_MS = 2000;

/** One request and its reply, with no retry. */
export function exchange(
  host: Host,
  connection: Connection,
  request: HttpRequest,
  onPart: (part: Part) => void,
): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const canceller = host.canceller();
    const draft = new Draft(onPart);
    let settled = false;
    let hangUp: (() => void) | undefined;
    const fail = (error: unknown): void => {
      settled = true;
      watchdog.stop();
      canceller.abort();
      reject(error);
    };
    const finish = (): void => {
      if (settled) return;
      settled = true;
      watchdog.stop();
      try {
        resolve(draft.toReply(originOf(connection)));
      } catch (error) {
        reject(error);
      }
    };
    const watchdog = new Watchdog(host, connection, (text) => onPart({ type: "status", text }), fail);
    const stopListening = onAbort(request.signal, () => fail(request.signal.reason));

    const read = async (): Promise<void> => {
      const response = await host.http({ ...request, signal: canceller.signal });
      if (response.status >= 300) throw await refusalIn(response, connection, host);
      const events = eventReader(connection, draft);
      // Read to the end even once the reply is whole, so that the connection is kept for the next request.
      for await (const chunk of response.body) {
        if (settled) continue;
        const before = draft.progress;
        events.feed(chunk);
        watchdog.heard(draft.progress > before);
        if (draft.ended) finish();
        if (draft.stopped) {
          hangUp ??= host.after(TRAILER_MS, () => {
            finish();
            canceller.abort();
          });
        }
      }
      if (!settled) events.close();
    };
    read()
      .then(finish, (error) => {
        if (error instanceof CjhError) fail(error);
        else if (draft.stopped) finish();
        else fail(networkFailure(connection, error));
      })
      .finally(() => {
        stopListening();
        hangUp?.();
      });
  });
}

async function refusalIn(response: HttpResponse, connection: Connection, host: Host): Promise<CjhError> {
  let body = "";
  for await (const chunk of response.body) {
    body += chunk;
    if (body.length > MAX_ERROR_CHARS) break;
  }
  return classify(connection, response.status, body, retryAfter(response.header, host.now()));
}

/** Hands the events of a body to the protocol. `close` throws unless they made a whole reply. */
function eventReader(connection: Connection, draft: Draft): { feed(chunk: string): void; close(): void } {
  const read = PROTOCOLS[connection.protocol].reader(draft);
  const server = hostOf(connection.baseUrl);
  /** The body so far, until an event shows that it is a stream. */
  let unframed: string | undefined = "";
  let size = 0;
  const take = (event: JsonObject, text: string): void => {
    if (event.error || event.type === "error") throw classify(connection, 200, text);
    read(event);
  };
  const parser = createParser({
    onEvent({ event: name, data }) {
      unframed = undefined;
      if (draft.ended || !data) return;
      if (name === "error") throw classify(connection, 200, data);
      const event = parseJson(data);
      if (isObject(event)) take(event, data);
      else if (data.trim() === "[DONE]") draft.end();
      else if (data.startsWith("{")) throw new CjhError("incomplete", `${server} sent a damaged event.`);
    },
  });
  return {
    feed(chunk) {
      size += chunk.length;
      if (size > MAX_REPLY_CHARS) throw new CjhError("not_a_model", `${server} sent over 256 MB for one reply.`);
      if (unframed !== undefined) unframed += chunk;
      parser.feed(chunk);
    },
    close() {
      const body = unframed?.replace(/^(:|data:|event:).*/gm, "").trim();
      if (body) {
        const whole = parseJson(body);
        if (isObject(whole)) take(whole, body);
        if (draft.stopped) return;
        const advice = "Check the base URL, and whether a proxy or a sign-in page is in the way.";
        throw new CjhError(
          "not_a_model",
          `What ${server} sent is not a model's reply: ${oneLine(body, 120)}\n${advice}`,
        );
      }
      parser.feed("\n\n");
      if (!draft.stopped) throw new CjhError("incomplete", `${server} ended the stream before the reply was complete.`);
    },
  };
}
