import { lookup } from "node:dns/promises";
import type { Config } from "../../config/load.ts";
import { type AddressKind, isAddress, isLocalName, isLoopbackName, kindOfAddress } from "../../guard/addresses.ts";
import { proxyFor } from "./proxy.ts";
import { hostOf } from "./url.ts";

const MAX_ADDRESSES = 4;
const NEXT_STEP = "The user can set web_fetch.allow_internal_hosts.";

export interface Network {
  /** Empty where the name is unknown. */
  lookUp(name: string): Promise<string[]>;
  kindOf(address: string): AddressKind;
}

export const REAL_NETWORK: Network = {
  lookUp: async (name) => (await lookup(name, { all: true }).catch(() => [])).map(({ address }) => address),
  kindOf: kindOfAddress,
};

/** How one URL is reached. */
export interface Route {
  url: URL;
  /** The only addresses to connect to. Empty where the proxy is given the name. */
  addresses: string[];
  proxy?: string;
  /** Known to be on the open internet, so that a service may be told of it. */
  isPublic: boolean;
}

/** Looks the host up, once, and throws unless what it finds may be reached. */
export async function findRoute(url: URL, { env, settings }: Config, { lookUp, kindOf }: Network): Promise<Route> {
  const host = hostOf(url);
  const proxy = proxyFor(url, env);
  const isName = !isAddress(host);
  const found = isLoopbackName(host) ? ["127.0.0.1", "::1"] : isName ? await lookUp(host) : [host];
  if (found.length === 0 && !proxy) throw new Error(`${host} was not found. Check the URL and the network.`);

  // A fake-IP proxy may answer with private IPv6 addresses too, and those are as little the host's own.
  const fakes = isName ? found.filter((address) => kindOf(address) === "fake") : [];
  const isUnknown = fakes.length > 0 || found.length === 0;
  const internal = isUnknown ? undefined : found.find((address) => kindOf(address) !== "public");
  const isSecure = url.protocol === "https:";
  const allowed = settings.web_fetch?.allow_internal_hosts;
  if (!allowed && internal) {
    const kind = kindOf(internal).replace("fake", "reserved");
    throw new Error(`Refused: ${host} is an internal host (${isName ? `${internal}, ` : ""}${kind}). ${NEXT_STEP}`);
  }
  if (!allowed && isUnknown && isLocalName(host)) throw new Error(`Refused: ${host} is an internal name. ${NEXT_STEP}`);
  // Where a proxy looks the name up, only the certificate shows that the name was not pointed at an internal server.
  if (!allowed && isUnknown && !isSecure) {
    throw new Error(
      `Refused: only a proxy knows the address of ${host}, which may be internal. Use https. ${NEXT_STEP}`,
    );
  }

  // IPv4 first: a broken IPv6 route tends to hang, where a missing IPv4 one fails at once.
  const ordered = (fakes.length > 0 ? fakes : found).toSorted((a, b) => +a.includes(":") - +b.includes(":"));
  // Behind a proxy, the local answer is often wrong, and the proxy's rules go by name.
  const byName = proxy && (isSecure || allowed);
  const isPublic = !isUnknown && !internal && !(isName && isLocalName(host));
  return { url, proxy, isPublic, addresses: byName ? [] : ordered.slice(0, MAX_ADDRESSES) };
}
