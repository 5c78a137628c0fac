import { chat } from "./chat.ts";

export const PROTOCOLS = { chat };

export type ProtocolName = keyof typeof PROTOCOLS;
