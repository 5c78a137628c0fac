// Chat Completions on a bare socket, since an HTTP server would not let a reply break in all these ways.
import { type AddressInfo, createServer, type Socket } from "node:net";
import type { Message } from "./validity.ts";

export const FAULTS = ["429", "5xx", "cut stream", "damaged event", "reset"] as const;

export interface ProviderRequest {
  key: string;
  isSummary: boolean;
  messages: Message[];
}

export interface ScriptedReply {
  text: string;
  calls: { id: string; name: string; args: object }[];
  /** `at`, from 0 to 1, is how much of the reply goes out first. */
  fault?: { kind: (typeof FAULTS)[number]; at: number };
}

const event = (data: object): string => `data: ${JSON.stringify(data)}\n\n`;
const delta = (fields: object, finish_reason: string | null = null): string =>
  event({ choices: [{ index: 0, delta: fields, finish_reason }] });
const head = (status: number, ...fields: string[]): string =>
  `${[`HTTP/1.1 ${status} -`, ...fields].join("\r\n")}\r\n\r\n`;
const STREAM = "content-type: text/event-stream";

function sendWhole(socket: Socket, status: number, type: string, body: string): void {
  socket.write(head(status, type, `content-length: ${Buffer.byteLength(body)}`) + body);
}

function send(socket: Socket, { text, calls, fault }: ScriptedReply, prompt_tokens: number): void {
  const events = [
    delta({ content: text }),
    ...calls.flatMap(({ id, name, args }, index) => {
      const [start, rest] = [JSON.stringify(args).slice(0, 8), JSON.stringify(args).slice(8)];
      return [
        delta({ tool_calls: [{ index, id, function: { name, arguments: start } }] }),
        delta({ tool_calls: [{ index, function: { arguments: rest } }] }),
      ];
    }),
  ];
  const usage = event({ choices: [], usage: { prompt_tokens, completion_tokens: 20 } });
  const ending = `${delta({}, calls.length > 0 ? "tool_calls" : "stop")}${usage}data: [DONE]\n\n`;
  const bytes = Buffer.from(events.join(""));
  if (!fault) sendWhole(socket, 200, STREAM, events.join("") + ending);
  else if (fault.kind === "429" || fault.kind === "5xx") {
    const status = fault.kind === "429" ? 429 : fault.at < 0.5 ? 500 : 503;
    sendWhole(socket, status, "content-type: application/json", '{"error":{"message":"Try again."}}');
  } else if (fault.kind === "damaged event") {
    const damaged = Math.floor(fault.at * events.length);
    const sent = events.map((each, at) => (at === damaged ? `${each.slice(0, 40)}\n\n` : each));
    sendWhole(socket, 200, STREAM, sent.join("") + ending);
  } else {
    socket.write(head(200, STREAM, "connection: close"));
    socket.write(bytes.subarray(0, Math.floor(fault.at * bytes.length)));
    if (fault.kind === "reset") socket.resetAndDestroy();
    else socket.end();
  }
}

/** If `answer` returns undefined for a request, its connection is dropped. */
export async function listen(
  answer: (request: ProviderRequest) => ScriptedReply | undefined,
): Promise<{ url: string; close(): void }> {
  const server = createServer((socket) => {
    let held = Buffer.alloc(0);
    socket.setNoDelay().on("error", () => {});
    socket.on("data", (chunk: Buffer) => {
      held = Buffer.concat([held, chunk]);
      const start = held.indexOf("\r\n\r\n") + 4;
      const fields = held.toString("latin1", 0, start);
      const field = (name: string): string => new RegExp(`^${name}: *(.*)`, "im").exec(fields)?.[1] ?? "";
      if (start < 4 || held.length < start + Number(field("content-length"))) return;
      const body = held.subarray(start).toString();
      held = Buffer.alloc(0);
      if (!fields.startsWith("POST")) return sendWhole(socket, 404, "content-type: text/plain", "");
      const reply = answer({
        key: field("authorization").replace("Bearer ", ""),
        isSummary: field("x-cjh-purpose") === "summary",
        messages: JSON.parse(body).messages,
      });
      if (reply) send(socket, reply, Math.ceil(body.length / 4));
      else socket.destroy();
    });
  });
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`, close: () => void server.close() };
}
