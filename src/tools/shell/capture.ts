import { closeSync, writeFileSync } from "node:fs";
import { messageOf } from "../../core/errors.ts";
import { excerpt } from "../../core/excerpt.ts";
import { countLines, headOf, tailOf } from "../../core/text.ts";
import type { ToolOutput } from "../../core/tool.ts";
import { openPrivate } from "../../store/private-files.ts";

const MAX_HELD_CHARS = 1024 * 1024;
const MAX_SAVED_BYTES = 64 * 1024 * 1024;
/** Of the head, and of the tail. */
export const MAX_SHOWN_CHARS = 100_000;

/** A command's output, in bounded memory: past a size it goes to the spill file as it comes. */
export class Capture {
  readonly #path: string;
  #head = "";
  #tail: string[] | undefined;
  #tailChars = 0;
  #chars = 0;
  #lineEnds = 0;
  #saved = 0;
  #savedBytes = 0;
  #fd: number | undefined;
  #failure: string | undefined;

  constructor(spillPath: string) {
    this.#path = spillPath;
  }

  push(text: string): void {
    if (this.#tail) this.#overflow(this.#tail, text);
    else if (this.#head.length + text.length <= MAX_HELD_CHARS) this.#head += text;
    else {
      const all = this.#head + text;
      this.#head = headOf(all, MAX_SHOWN_CHARS);
      this.#tail = [];
      this.#overflow(this.#tail, all);
    }
  }

  finish(maxChars: number): ToolOutput {
    if (!this.#tail) return { content: this.#head, maxChars };
    const tail = tailOf(this.#tail.join(""), MAX_SHOWN_CHARS);
    const lost = this.#chars - this.#saved - tail.length;
    if (lost > 0) this.#save(`\n[… ${lost} characters were not saved …]\n${tail}`);
    else if (this.#saved < this.#chars) this.#save(tailOf(tail, this.#chars - this.#saved));
    if (this.#fd !== undefined) closeSync(this.#fd);
    const shown = excerpt(this.#head + tail, maxChars, this.#lineEnds + (tail.endsWith("\n") ? 0 : 1));
    const warning = this.#failure
      ? `[The whole could not be saved: ${this.#failure}]`
      : lost > 0 && `[${this.#chars} characters in all: the file holds the first 64 MB and the end]`;
    return {
      content: shown,
      maxChars: Infinity,
      spill: this.#failure ? undefined : this.#path,
      footer: warning || undefined,
    };
  }

  #overflow(tail: string[], text: string): void {
    if (this.#saved === this.#chars && this.#savedBytes < MAX_SAVED_BYTES) {
      this.#save(text);
      this.#saved += text.length;
      this.#savedBytes += Buffer.byteLength(text);
    }
    this.#chars += text.length;
    this.#lineEnds += countLines(`${text}\n`) - 1;
    tail.push(text);
    this.#tailChars += text.length;
    while (this.#tailChars - (tail[0]?.length ?? 0) > MAX_SHOWN_CHARS) this.#tailChars -= tail.shift()?.length ?? 0;
  }

  #save(text: string): void {
    if (this.#failure) return;
    try {
      this.#fd ??= openPrivate(this.#path, "w");
      writeFileSync(this.#fd, text);
    } catch (error) {
      this.#failure = messageOf(error);
    }
  }
}
