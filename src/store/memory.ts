import { closeSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { projectKey } from "../config/project.ts";
import { clip, plural } from "../core/text.ts";
import { openPrivate } from "./private-files.ts";

const MAX_BYTES = 2 * 1024 * 1024;
const DIGEST_CHARS = 1500;
const DIGEST_NOTE_CHARS = 300;
const MAX_FOUND = 8;

/** A project's notes, in a Markdown file that its user may edit: each list item or paragraph is one. */
export class Memory {
  readonly path: string;

  constructor(configFolder: string, project: string) {
    this.path = join(configFolder, "memory", `${basename(project).slice(0, 40)}-${projectKey(project)}.md`);
  }

  /** False where it is there already. */
  async remember(text: string): Promise<boolean> {
    const note = text.trim().replace(/\s*\n\s*/g, " ");
    const saved = await this.#text();
    if (notesIn(saved).includes(note)) return false;
    // Text added to a file in another encoding would spoil it.
    if (
      saved &&
      !Buffer.from(await Bun.file(this.path).bytes())
        .toString()
        .endsWith(saved)
    )
      throw new Error(`${this.path} is not UTF-8. Save it as UTF-8.`);
    const fd = openPrivate(this.path, "a");
    try {
      writeFileSync(
        fd,
        `${saved === "" || saved.endsWith("\n") ? "" : "\n"}- ${note}${saved.includes("\r\n") ? "\r\n" : "\n"}`,
      );
    } finally {
      closeSync(fd);
    }
    return true;
  }

  /** By BM25, the best first. */
  async recall(query: string): Promise<string[]> {
    const notes = notesIn(await this.#text());
    const { default: MiniSearch } = await import("minisearch");
    const index = new MiniSearch({ fields: ["text"], tokenize: (text) => termsOf(text, true) });
    index.addAll(notes.map((text, id) => ({ id, text })));
    const found = index.search(query, {
      tokenize: (text) => termsOf(text, false),
      prefix: (term) => /^\w{4}/.test(term),
    });
    return found.slice(0, MAX_FOUND).map(({ id }) => notes[id] ?? "");
  }

  /** The newest notes that fit, for the system prompt. */
  async digest(): Promise<string> {
    const notes = notesIn(await this.#text());
    let room = DIGEST_CHARS;
    const rows = notes
      .map((note) => `- ${clip(note, DIGEST_NOTE_CHARS)}`)
      .reverse()
      .filter(({ length }) => {
        room -= length + 1;
        return room >= 0;
      });
    const older =
      notes.length > rows.length ? ` (recall finds ${plural(notes.length - rows.length, "older one")})` : "";
    return rows.length > 0 ? `Your notes on this project${older}:\n${rows.reverse().join("\n")}` : "";
  }

  async #text(): Promise<string> {
    const file = Bun.file(this.path);
    if (file.size > MAX_BYTES) throw new Error(`${this.path} is over 2 MB. Remove notes that no longer hold.`);
    const text = file.size > 0 ? await file.text() : "";
    if (/[\0\uFFFD]/.test(text)) throw new Error(`${this.path} is not UTF-8. Save it as UTF-8.`);
    return text;
  }
}

function notesIn(markdown: string): string[] {
  const blocks = markdown.replace(/^#+ .*/gm, "").split(/^(?:[-*+]|\d+\.) |\n\s*\n/m);
  return blocks.map((block) => block.trim().replace(/\s*\n\s*/g, " ")).filter(Boolean);
}

/** Chinese, Japanese and Korean go by pairs of characters, which find any word, wherever a dictionary would split. */
function termsOf(text: string, withSingles: boolean): string[] {
  const runs =
    text
      .normalize("NFKC")
      .match(
        /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}ー]+|[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\d]+|\p{L}[\p{L}\p{M}]*/gu,
      ) ?? [];
  return runs.flatMap((run) => {
    const chars = [...run];
    if ((run.codePointAt(0) ?? 0) < 0x2e80 || chars.length === 1) return [run];
    return [...chars.slice(1).map((char, at) => chars[at] + char), ...(withSingles ? chars : [])];
  });
}
