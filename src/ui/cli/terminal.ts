import { isatty } from "node:tty";
import { write } from "../../platform/output.ts";

const CODES = { dim: 2, bold: 1, red: 31, green: 32, yellow: 33 };
export type Style = keyof typeof CODES;

/** stdout or stderr. On a terminal, text from models and files stays text: it cannot move the cursor or hide itself. */
export class Stream {
  readonly isTerminal: boolean;
  readonly #fd: 1 | 2;
  readonly #styled: boolean;
  #atLineStart = true;

  constructor(fd: 1 | 2) {
    this.#fd = fd;
    this.isTerminal = isatty(fd);
    this.#styled = this.isTerminal && !process.env.NO_COLOR && process.env.TERM !== "dumb";
  }

  /** Returns false once nobody reads. */
  write(text: string, style?: Style): boolean {
    if (text) this.#atLineStart = text.endsWith("\n");
    const safe = this.isTerminal ? printable(text) : text;
    return write(this.#fd, style && this.#styled ? `\x1b[${CODES[style]}m${safe}\x1b[0m` : safe);
  }

  /** On a line of its own. */
  line(text: string, style?: Style): boolean {
    this.endLine();
    return this.write(text, style) && this.write("\n");
  }

  endLine(): void {
    if (!this.#atLineStart) this.write("\n");
  }
}

export const stdout = new Stream(1);
export const stderr = new Stream(2);

/** Control characters, and those that reverse the order of text, are shown instead of obeyed. */
export function printable(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(/(?![\n\t])[\p{Cc}\u202A-\u202E\u2066-\u2069]/gu, (char) => `\\u{${char.charCodeAt(0).toString(16)}}`);
}

/** Ctrl+C, kill, and a terminal that closes. */
export function onStopSignal(listener: (signal: NodeJS.Signals) => void): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const) process.on(signal, () => listener(signal));
}
