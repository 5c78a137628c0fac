import { addInput, readInputs } from "../../../store/input-history.ts";

/** What was sent before, in any session. It is a convenience, so a folder that cannot be written is no failure. */
export class History {
  readonly #configFolder: string;
  /** Read when first walked. */
  #inputs: string[] | undefined;
  /** How far back the editor is, and the draft that it left. */
  #back = 0;
  #draft = "";

  constructor(configFolder: string) {
    this.#configFolder = configFolder;
  }

  /** Keeps it for this run only. Says whether it is news. */
  setAside(text: string): boolean {
    const inputs = this.#all();
    this.#back = 0;
    return inputs.at(-1) !== text && inputs.push(text) > 0;
  }

  add(text: string): void {
    if (!this.setAside(text)) return;
    try {
      addInput(this.#configFolder, text);
    } catch {
      // It is still there for this run.
    }
  }

  /** The text one step older, for -1, or newer. Nothing where there is none. */
  step(direction: number, shown: string): string | undefined {
    const inputs = this.#all();
    const back = this.#back - direction;
    if (back < 0 || back > inputs.length) return undefined;
    if (this.#back === 0 || shown !== inputs.at(-this.#back)) this.#draft = shown;
    this.#back = back;
    return back === 0 ? this.#draft : inputs.at(-back);
  }

  #all(): string[] {
    try {
      this.#inputs ??= readInputs(this.#configFolder);
    } catch {
      this.#inputs = [];
    }
    return this.#inputs;
  }
}
