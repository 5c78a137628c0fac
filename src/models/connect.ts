import type { Host } from "../core/host.ts";
import type { Model } from "../core/model.ts";
import type { Connection } from "./connection.ts";
import { exchange } from "./exchange.ts";
import { PROTOCOLS } from "./protocols/index.ts";
import { Retrier } from "./retry.ts";

/** The `Model` at the other end of a connection. */
export function connect(host: Host, connection: Connection): Model {
  const protocol = PROTOCOLS[connection.protocol];
  const url = endpointOf(connection.baseUrl, protocol.path);
  const write = protocol.writer(connection);
  const retrier = new Retrier(host, connection);
  return {
    name: connection.model,
    stream(request, onPart) {
      const { signal, purpose } = request;
      const body = write(request);
      const attempt = (key: string | undefined): ReturnType<Model["stream"]> => {
        const headers = { "content-type": "application/json", "x-cjh-purpose": purpose, ...protocol.headers(key) };
        return exchange(host, connection, { method: "POST", url, headers, body, signal }, onPart);
      };
      return retrier.run(attempt, signal, onPart);
    },
  };
}

/** A bare host gets `/v1`, a base gets the path, and a whole endpoint stays as it is. */
export function endpointOf(baseUrl: string, path: string): string {
  const [, origin = "", base = "", query = ""] =
    /^(\w+:\/\/[^/?#]*)([^?#]*?)\/*(\?[^#]*)?(?:#.*)?$/.exec(baseUrl) ?? [];
  return origin + (base.endsWith(path) ? base : (base || "/v1") + path) + query;
}
