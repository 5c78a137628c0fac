import type { Message } from "../core/model.ts";
import { type Shed, shed } from "../core/shed.ts";
import type { Connection } from "./connection.ts";
import type { Refusal } from "./failures.ts";

/** What cjh adds to a request unasked, and can do without. */
const OPTIONAL = [
  "stream_options",
  "prompt_cache_key",
  "cache_control",
  "tool_stream",
  "adaptive",
  "summary",
  "include",
  "reasoning",
  "thinking",
];
const ABOUT_ATTACHED =
  /signature|thinking.{0,20}block|bound to a different|encrypted|reasoning[_ ](content|details|item)|\brs_|'reasoning'|extra_content/i;
const ABOUT_FILES = /image|vision|multimodal|mmproj|media.type|pdf|图片/i;

/** A change to a refused request that may get it through. */
export interface Concession {
  connection?: Connection;
  shed?: Shed;
}

/** Each changes the request, so that they run out. */
export function concessionTo(
  { code, status, body: said }: Refusal,
  connection: Connection,
  sent: string,
  messages: readonly Message[],
): Concession | undefined {
  const has = (what: Shed): boolean => messages.some((message) => shed(message, what) !== message);
  if (has("files") && (status === 413 || (/^(bad_request|server)$/.test(code) && ABOUT_FILES.test(said))))
    return { shed: "files" };
  if (code !== "bad_request") return undefined;

  const { preset, refused = [], maxTokens } = connection;
  const dialect = (more: object): Concession => ({
    connection: { ...connection, preset: { ...preset, chat: { ...preset.chat, ...more } } },
  });
  if (
    said.includes("max_completion_tokens") &&
    /"max_(completion_)?tokens"/.test(sent) &&
    !refused.includes("limit name")
  ) {
    const { connection: renamed = connection } = dialect({
      completionTokens: !sent.includes('"max_completion_tokens"'),
    });
    return { connection: { ...renamed, refused: [...refused, "limit name"] } };
  }
  if (/reasoning_content.*(passed back|missing)|missing.*reasoning_content/i.test(said) && !preset.chat?.wantsReasoning)
    return dialect({ wantsReasoning: true });
  const allowed = Number(/max_tokens.*?(?:> |\[1, ?|or equal to |at most )(\d{4,})/.exec(said)?.[1]);
  if (allowed && maxTokens === undefined && sent.includes('"max_tokens"'))
    return { connection: { ...connection, maxTokens: allowed } };
  if (has("attached") && ABOUT_ATTACHED.test(said)) return { shed: "attached" };

  const isOurs = (name: string): boolean =>
    !refused.includes(name) && !(/^(reasoning|thinking)$/.test(name) && connection.reasoningEffort);
  const fields = sent.slice(0, sent.search(/,"(system|tools|messages|input)":\[/));
  const named = OPTIONAL.find(
    (name) =>
      isOurs(name) &&
      new RegExp(`\\b${name}\\b`).test(said) &&
      (name === "cache_control" ? sent : fields).includes(`"${name}"`),
  );
  if (named) return { connection: { ...connection, refused: [...refused, named] } };
  // Many servers say only that the request is wrong.
  return has("files") ? { shed: "files" } : undefined;
}
