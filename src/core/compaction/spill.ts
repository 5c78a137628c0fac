import { checkedTool } from "../checked-tool.ts";
import { headOf } from "../text.ts";
import type { Tool } from "../tool.ts";

/** Saves the whole of what is cut or folded, and returns the path by which the model can read it. */
export type Spill = (name: string, text: string) => string;

const PAGE_CHARS = 20_000;

const keyOf = (path: unknown): string => `spill ${path}`;

/** With no file system, the whole is kept in the session, and so in the turns that it hands over. */
export function spillToSessionState(session: { remember(key: string, value: string): void }): Spill {
  return (name, text) => {
    session.remember(keyOf(`${name}.txt`), text);
    return `${name}.txt`;
  };
}

/** How the model reads that back. */
export function createSpillReaderTool(): Tool {
  const spec = {
    name: "read_whole",
    description: "Read the whole of a result or message that was cut or folded, by the .txt name given there.",
    parameters: {
      type: "object",
      properties: { name: { type: "string" }, offset: { type: "integer", description: "In characters" } },
      required: ["name"],
    },
  };
  const tool = checkedTool(spec, ({ name, offset = 0 }) => ({
    access: {},
    async run({ state }) {
      const whole = state(keyOf(name));
      if (typeof whole !== "string") throw new Error(`There is no ${name}.`);
      const content = headOf(whole.slice(Number(offset)), PAGE_CHARS);
      const next = Number(offset) + content.length;
      const footer = next < whole.length ? `[Of ${whole.length} characters. Go on with offset ${next}.]` : "";
      return { content, footer, maxChars: Infinity };
    },
  }));
  return { ...tool, unlisted: false };
}
