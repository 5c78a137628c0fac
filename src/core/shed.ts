import type { Message } from "./model.ts";

/** What a history can do without, when a provider refuses it: what was `attached` to replies, or images and PDFs. */
export type Shed = "attached" | "files";

/** The same message where it has nothing of the kind. */
export function shed(message: Message, what: Shed): Message {
  if (message.type !== "assistant") {
    if (what !== "files" || !message.files?.length) return message;
    const names = message.files.map(({ name }) => name).join(", ");
    return {
      ...message,
      files: undefined,
      text: `${message.text}\n[Not shown, since this model cannot see it: ${names}]`,
    };
  }
  const isBare = message.extra === undefined && message.calls.every(({ extra }) => extra === undefined);
  return what !== "attached" || isBare
    ? message
    : {
        ...message,
        origin: undefined,
        extra: undefined,
        bound: undefined,
        calls: message.calls.map(({ extra, ...call }) => call),
      };
}
