import type { JsonObject } from "../../core/json.ts";
import type { Message, ModelRequest } from "../../core/model.ts";
import type { Connection } from "../connection.ts";
import type { Draft } from "../draft.ts";

/** A wire format. Transport, clocks, failures and retries are the same for all, and live elsewhere. */
export interface Protocol {
  /** What follows the base URL. */
  path: string;
  headers(key: string | undefined): Record<string, string>;
  /** Returns the function that writes this connection's request bodies. */
  writer(connection: Connection): (request: ModelRequest) => string;
  /** Returns the function that takes one reply's events, or its whole body where the server did not stream. */
  reader(draft: Draft): (event: JsonObject) => void;
}

/** Each request repeats the last, so a message is turned into its wire form only once. */
export function once<T>(write: (message: Message) => T): (message: Message) => T {
  const written = new WeakMap<Message, T>();
  return (message) => {
    const form = written.get(message) ?? write(message);
    written.set(message, form);
    return form;
  };
}

/** `fields` as JSON, with one more field that holds a list of `items` that are JSON already. */
export function withList(fields: object, name: string, items: readonly string[]): string {
  return `${JSON.stringify(fields).slice(0, -1)},"${name}":[${items.join()}]}`;
}

export function bearer(key: string | undefined): Record<string, string> {
  return key ? { authorization: `Bearer ${key}` } : {};
}
