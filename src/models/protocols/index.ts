import { type Protocol, splitUrl } from "../connection.ts";
import type { ProtocolName } from "../presets.ts";
import { ThinkTags } from "../think-tags.ts";
import { anthropic } from "./anthropic.ts";
import { baseChat } from "./chat.ts";
import { ollama } from "./ollama.ts";
import { responses } from "./responses.ts";

const chat: Protocol = {
  ...baseChat,
  reader(draft) {
    const tags = new ThinkTags(draft);
    return baseChat.reader(draft, (text) => tags.push(text));
  },
};

export const PROTOCOLS: Record<ProtocolName, Protocol> = { chat, responses, anthropic, ollama };

/** The protocol whose whole endpoint `url` is, if any. */
export function protocolAt(url: string): Protocol | undefined {
  return Object.values(PROTOCOLS).find(({ path }) => splitUrl(url)[1]?.endsWith(path));
}

/** `url`, less the end that makes it the endpoint of another protocol. */
export function baseFor(protocol: Protocol, url: string): string {
  const other = protocolAt(url) ?? protocol;
  const [origin, path = "", query = ""] = splitUrl(url);
  return other === protocol ? url : origin + path.slice(0, -other.path.length) + query;
}
