import type { Enclosure, Message } from "./model.ts";

// What a history can do without, when a provider refuses it. Each gives the same message where nothing goes.

export const REASON_NO_VISION = "this model cannot see it";

export const filesOf = (message: Message): readonly Enclosure[] =>
  (message.type !== "assistant" && message.files) || [];

/** Without what a provider attached to a reply. */
export function stripProviderMetadata(message: Message): Message {
  if (message.type !== "assistant" || [message, ...message.calls].every(({ extra }) => extra === undefined))
    return message;
  const calls = message.calls.map(({ extra, ...call }) => call);
  return { ...message, origin: undefined, extra: undefined, bound: undefined, calls };
}

/** With a note in place of the files that `shouldRemove` picks, by default all. */
export function withoutFiles(
  message: Message,
  shouldRemove = (_file: Enclosure): boolean => true,
  reason = REASON_NO_VISION,
): Message {
  const files = filesOf(message);
  const names = files.filter(shouldRemove).map(({ name }) => name);
  if (names.length === 0) return message;
  const text = `${message.text}\n[Not shown, since ${reason}: ${names.join(", ")}]`;
  return { ...message, text, files: files.filter((file) => !shouldRemove(file)) } as Message;
}
