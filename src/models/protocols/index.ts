import { anthropic } from "./anthropic.ts";
import { chat } from "./chat.ts";
import { ollama } from "./ollama.ts";
import { responses } from "./responses.ts";

export const PROTOCOLS = { chat, responses, anthropic, ollama };

export type ProtocolName = keyof typeof PROTOCOLS;

const PARTS = /^(\w+:\/\/[^/?#]*)([^?#]*?)\/*(\?[^#]*)?(?:#.*)?$/;

/** The protocol whose whole endpoint `url` is, if any. */
export function protocolAt(url: string): ProtocolName | undefined {
  const path = PARTS.exec(url)?.[2] ?? "";
  return (Object.keys(PROTOCOLS) as ProtocolName[]).find((name) => path.endsWith(PROTOCOLS[name].path));
}

/** The URL of `path`, by default the protocol's endpoint, from a bare host, a base or a whole endpoint. */
export function endpointOf(baseUrl: string, name: ProtocolName, path = PROTOCOLS[name].path): string {
  const [, origin = "", typed = "", query = ""] = PARTS.exec(baseUrl) ?? [];
  const whole = protocolAt(baseUrl);
  const base = whole ? typed.slice(0, -PROTOCOLS[whole].path.length) : typed;
  return origin + (whole === name ? base : PROTOCOLS[name].root(base)) + path + query;
}
