import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { type Header, sessionsFolder } from "./format.ts";
import { headerIn, readSession } from "./reader.ts";

const HEADER_BYTES = 8192;

export interface Listed extends Pick<Header, "id" | "cwd" | "parent" | "title"> {
  /** When it was last written, in milliseconds. */
  at: number;
}

/** The newest first. Only a log's first line is read, unless that is damaged. */
export async function* listSessions(configFolder: string): AsyncGenerator<Listed> {
  const folder = sessionsFolder(configFolder);
  const names = new Set(existsSync(folder) ? readdirSync(folder) : []);
  const files = [...names]
    .filter((name) => name.endsWith(".jsonl") || (name.endsWith(".json") && !names.has(`${name}l`)))
    .map((name) => ({ name, at: statSync(join(folder, name), { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((one, other) => other.at - one.at);
  for (const { name, at } of files) {
    const id = name.replace(/\.jsonl?$/, "");
    try {
      const [line = ""] = (await Bun.file(join(folder, name)).slice(0, HEADER_BYTES).text()).split("\n", 1);
      const { cwd, parent, title } = headerIn(line, id) ?? (await readSession(configFolder, id)).header;
      yield { id, cwd, parent, title, at };
    } catch (error) {
      yield { id, cwd: "", title: `(${messageOf(error)})`, at };
    }
  }
}
