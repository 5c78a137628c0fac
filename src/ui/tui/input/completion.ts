import fuzzysort from "fuzzysort";
import { COMMANDS } from "../../../live/commands/index.ts";
import { type Item, List } from "../dialogs/list.ts";

const MAX_FILES = 50;

interface Offer extends Item {
  /** Takes the place of what was typed. */
  insert: string;
}

/** Offers commands after `/`, and files after `@`. */
export class Completion {
  list: List<Offer> | undefined;
  /** The word that is being completed. */
  typed = "";
  readonly #listFiles: () => Promise<string[]>;
  readonly #onChange: () => void;
  /** Listed anew for each `@`. */
  #files: string[] | undefined;

  constructor(listFiles: () => Promise<string[]>, onChange: () => void) {
    this.#listFiles = listFiles;
    this.#onChange = onChange;
  }

  get isCommand(): boolean {
    return !this.typed.startsWith("@");
  }

  update(beforeCaret: string): void {
    // Chinese puts no space before a word, but an address has letters before its @.
    const typed = (/^[/／][\w-]*$/.exec(beforeCaret) ?? /(?<![\w.@])@[^\s@]*$/.exec(beforeCaret))?.[0] ?? "";
    if (typed === this.typed) return;
    this.typed = typed;
    if (this.isCommand) this.#files = undefined;
    else if (!this.#files) void this.#findFiles();
    this.#offer();
  }

  /** Until more is typed. */
  dismiss(): void {
    this.list = undefined;
  }

  async #findFiles(): Promise<void> {
    const awaited: string[] = [];
    this.#files = awaited;
    const files = await this.#listFiles();
    if (this.#files !== awaited) return;
    this.#files = files;
    this.#offer();
    this.#onChange();
  }

  #offer(): void {
    const word = this.typed.slice(1);
    const offers = !this.typed ? [] : this.isCommand ? commandsFor(word.toLowerCase()) : filesFor(word, this.#files);
    this.list = offers.length > 0 ? new List(offers) : undefined;
  }
}

function commandsFor(word: string): Offer[] {
  const matching = COMMANDS.filter(({ name, aliases = [] }) =>
    [name, ...aliases].some((each) => each.startsWith(word)),
  );
  return matching.map(({ name, usage = "", summary }) => ({
    label: `/${name} ${usage}`.trim(),
    detail: summary,
    insert: `/${name} `,
  }));
}

function filesFor(word: string, files: string[] = []): Offer[] {
  const found = word
    ? fuzzysort.go(word, files, { limit: MAX_FILES, threshold: 0 }).map(({ target }) => target)
    : files.slice(0, MAX_FILES);
  return found.map((label) => ({ label, insert: `@${/[\s\p{Cc}]/u.test(label) ? JSON.stringify(label) : label} ` }));
}
