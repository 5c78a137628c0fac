import type { Host } from "../core/host.ts";
import type { Message, Model, Reply } from "../core/model.ts";
import { type Shed, shed } from "../core/shed.ts";
import { concessionTo } from "./concessions.ts";
import type { Connection } from "./connection.ts";
import { exchange } from "./exchange.ts";
import { Refusal } from "./failures.ts";
import { endpointOf, PROTOCOLS } from "./protocols/index.ts";
import { ollamaWindow } from "./protocols/ollama.ts";
import { once } from "./protocols/protocol.ts";
import { Retrier } from "./retry.ts";

/** The `Model` at the other end of a connection. */
export function connect(host: Host, given: Connection): Model {
  const protocol = PROTOCOLS[given.protocol];
  const url = endpointOf(given.baseUrl, given.protocol);
  const retrier = new Retrier(host, given);
  const { cacheMinutes, blind } = given.preset;
  // What the server turns out to refuse is left out from then on.
  const unseen = new WeakSet<Message>();
  const withoutFiles = once((message: Message) => shed(message, "files"));
  const isBlind = !(given.vision ?? !blind?.test(given.model));
  let connection = given;
  let write = protocol.writer(connection);
  return {
    name: given.model,
    facts: {
      window: given.protocol === "ollama" ? ollamaWindow(given) : given.window,
      prices: given.prices,
      cacheMs: cacheMinutes && cacheMinutes * 60_000,
    },
    stream(request, onPart) {
      const { signal, purpose } = request;
      const dropped: Shed[] = [];
      let messages = request.messages.map((message) =>
        isBlind || unseen.has(message) ? withoutFiles(message) : message,
      );
      const attempt = async (key: string | undefined): Promise<Reply> => {
        const headers = { "content-type": "application/json", "x-cjh-purpose": purpose, ...protocol.headers(key) };
        const body = write({ ...request, messages });
        try {
          const reply = await exchange(host, connection, { method: "POST", url, headers, body, signal }, onPart);
          if (dropped.includes("files")) for (const message of request.messages) unseen.add(message);
          return { ...reply, dropped };
        } catch (error) {
          const concession = error instanceof Refusal ? concessionTo(error, connection, body, messages) : undefined;
          if (!concession) throw error;
          host.log(`Asking again with less: ${(error as Refusal).message}`);
          onPart({ type: "discard" });
          const { shed: what, notice } = concession;
          if (notice) onPart({ type: "notice", text: notice });
          if (what) messages = messages.map((message) => shed(message, what));
          if (what) dropped.push(what);
          connection = concession.connection ?? connection;
          write = protocol.writer(connection);
          return attempt(key);
        }
      };
      return retrier.run(attempt, signal, onPart);
    },
  };
}
