import { addInput, readInputs } from "../../../store/input-history.ts";

/** What was sent before, in any session. It is a convenience, so a folder that cannot be written is no failure. */
export class History {
  readonly #configFolder: string;
  /** Read when first walked. */
  #inputs: string[] | undefined;
  /** How far back the editor is, and what it held at each place that it left. The draft is at 0. */
  #back = 0;
  readonly #left = new Map<number, string>();

  constructor(configFolder: string) {
    this.#configFolder = configFolder;
  }

  /** Keeps it for this run only. Says whether it is news. */
  setAside(text: string): boolean {
    const inputs = this.#all();
    this.#back = 0;
    this.#left.clear();
    return inputs.at(-1) !== text && inputs.push(text) > 0;
  }

  add(sessionId: string, text: string): void {
    if (!this.setAside(text)) return;
    try {
      addInput(this.#configFolder, sessionId, text);
    } catch {
      // It is still there for this run.
    }
  }

  /** The text one step older, for -1, or newer. Nothing where there is none. */
  step(direction: number, shown: string): string | undefined {
    const inputs = this.#all();
    const back = this.#back - direction;
    if (back < 0 || back > inputs.length) return undefined;
    this.#left.set(this.#back, shown);
    this.#back = back;
    return this.#left.get(back) ?? inputs.at(-back);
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
