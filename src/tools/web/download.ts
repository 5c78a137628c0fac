import { messageOf } from "#cjh-core/toolkit";
import { type Clock, type Errand, OutOfTime } from "./errand.ts";
import { causeOf, isRedirect, type Reply } from "./http.ts";
import { findRoute, type Network, type Route } from "./route.ts";
import { transportsFor } from "./transports.ts";
import { pageUrl } from "./url.ts";

const MAX_REDIRECTS = 10;
/**
 * These statuses often mean that the server rejects the client rather than the request, so another transport is tried.
 */
const TURNED_AWAY = [403, 406];

export interface Download {
  /** The final URL, after redirects. */
  url: URL;
  /** Whether every host along the redirects was public. */
  isPublic: boolean;
  /** Absent if no transport got a reply. */
  reply?: Reply;
  failures: string[];
}

/** Downloads a URL. Each redirect passes the same permission and address checks as the first URL, or this throws. */
export async function download(first: URL, errand: Errand, clock: Clock, network: Network): Promise<Download> {
  let [url, isPublic] = [first, true];
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    let route: Route;
    try {
      await errand.reach(url);
      route = await clock(() => findRoute(url, errand.config, network));
    } catch (error) {
      const cause = error instanceof OutOfTime ? `Looking up ${url.hostname} ${error.message}.` : messageOf(error);
      throw new Error(redirects ? `Redirected to ${url.href}\n${cause}` : cause);
    }
    isPublic &&= route.isPublic;
    const { reply, failures } = await get(route, errand, clock);
    if (!reply?.location || !isRedirect(reply)) return { url, isPublic, reply, failures };
    url = pageUrl(reply.location, url);
  }
  throw new Error(`Gave up after ${MAX_REDIRECTS} redirects, at ${url.href}. The page may need cookies or a login.`);
}

async function get(route: Route, errand: Errand, clock: Clock): Promise<Pick<Download, "reply" | "failures">> {
  const failures = new Map<string, string>();
  let reply: Reply | undefined;
  const outcome = () => ({ reply, failures: [...failures].map(([name, cause]) => `${name}: ${cause}`) });
  for (const { name, get } of transportsFor(route)) {
    for (const address of route.addresses.length > 0 ? route.addresses : [undefined]) {
      try {
        reply = await clock((signal) => get({ route, address, signal, env: errand.config.env }));
        if (!TURNED_AWAY.includes(reply.status)) return outcome();
        break;
      } catch (error) {
        errand.signal.throwIfAborted();
        if (!failures.has(name)) failures.set(name, causeOf(error));
        if (error instanceof OutOfTime) return outcome();
      }
    }
  }
  return outcome();
}
