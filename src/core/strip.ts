import type { Enclosure, Message } from "./model.ts";

// These functions remove the parts of a message that a provider may reject. Each returns the same object if there is
// nothing to remove.

export const REASON_NO_VISION = "this model cannot see it";

export const filesOf = (message: Message): readonly Enclosure[] =>
  (message.type !== "assistant" && message.files) || [];

/** Removes a provider's metadata, such as signed reasoning, from a reply and its calls. */
export function stripProviderMetadata(message: Message): Message {
  if (message.type !== "assistant" || [message, ...message.calls].every(({ extra }) => extra === undefined))
    return message;
  const calls = message.calls.map(({ extra, ...call }) => call);
  return { ...message, origin: undefined, extra: undefined, bound: undefined, calls };
}

/** Replaces the files that `shouldRemove` picks, by default all, with a note that gives the reason. */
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
