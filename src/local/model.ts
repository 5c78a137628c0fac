import { basename } from "node:path";
import type { Model } from "#cjh-core";
import type { Connection } from "#cjh-core/toolkit";
import type { Config } from "../config/load.ts";
import type { LocalSession } from "./engine/session.ts";
import type { Consent } from "./supply/obtain.ts";

export interface LocalOptions {
  config: Config;
  /** Its model is a file's path, or a name on the hub. */
  connection: Connection;
  sessionId: string;
  hasTools: boolean;
  consent: Consent;
  redact(text: string): string;
  log(message: string): void;
}

/** A GGUF model in this process, for one session. Nothing of it loads until it is needed. */
export function localModel(options: LocalOptions): Model {
  const { model } = options.connection;
  // What it has read costs nothing to keep, and time to read again, so nothing is folded before the context fills.
  const facts: Model["facts"] = { prices: { input: 0, cached: 0, output: 0 }, cacheMs: Infinity };
  let session: LocalSession | undefined;
  const openSession = async (): Promise<LocalSession> => {
    const { LocalSession } = await import("./engine/session.ts");
    session ??= new LocalSession(options, facts);
    return session;
  };
  return {
    name: /^hf[:.]/i.test(model) ? model : basename(model),
    facts,
    describe: () => `in this process, ${session?.description ?? "not loaded yet"}`,
    prepare: async (signal, onPart) => void (await (await openSession()).prepare({ signal, onPart })),
    stream: async (request, onPart) => (await openSession()).stream(request, onPart),
    close: async () => session?.close(),
  };
}
