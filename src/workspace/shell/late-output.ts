import { tailOf } from "#cjh-core/toolkit";

const MAX_CHARS = 64 * 1024;

/** The end of what commands left in the background have printed while none ran. */
export class LateOutput {
  #text = "";

  readonly hear = (text: string): void => {
    this.#text = tailOf(this.#text + text, MAX_CHARS);
  };

  take(): string {
    const text = this.#text;
    this.#text = "";
    return text;
  }
}
