import { TextareaRenderable } from "@opentui/core";
import { countLines, plural } from "#cjh-core/toolkit";
import type { Screen } from "../screen/screen.ts";
import type { ThemeRenderer } from "../screen/theme-renderer.ts";
import { CursorMotion } from "./cursor-motion.ts";
import type { Key } from "./keyboard.ts";

const SHOWN_LINES = 10;
const SHOWN_CHARS = 1000;
const MARK = /\[Paste \d+: \d+ \w+\]/g;

/** Edits the draft. A large paste is shown in it as a short placeholder. */
export class Editor {
  readonly #area: TextareaRenderable;
  readonly #pastes = new Map<string, string>();
  readonly #steps: CursorMotion;
  #placed = "";
  #themeRenderer: ThemeRenderer | undefined;

  constructor({ renderer }: Screen) {
    this.#area = new TextareaRenderable(renderer, {
      position: "absolute",
      wrapMode: "word",
      scrollMargin: 0,
      cursorStyle: { style: "default", blinking: false },
      keyBindings: [
        { name: "home", action: "line-home" },
        { name: "end", action: "line-end" },
      ],
    });
    this.#steps = new CursorMotion(this.#area, (text) =>
      [...text.matchAll(MARK)].filter(([mark]) => this.#pastes.has(mark)),
    );
    renderer.root.add(this.#area);
  }

  get text(): string {
    return this.#area.plainText.replace(MARK, (mark) => this.#pastes.get(mark) ?? mark);
  }

  set text(text: string) {
    this.#area.setText("");
    this.paste(text);
  }

  get isEmpty(): boolean {
    return this.#area.plainText === "";
  }

  get beforeCaret(): string {
    return this.#steps.beforeCaret;
  }

  /** Whether the caret is on the first row, for -1, or on the last. */
  isAtEdge(direction: number): boolean {
    const area = this.#area;
    const row = area.scrollY + area.visualCursor.visualRow;
    return direction < 0 ? row === 0 : row >= area.editorView.getTotalVirtualLineCount() - 1;
  }

  insert(text: string): void {
    this.#area.insertText(text);
  }

  paste(text: string): void {
    const lines = countLines(text);
    const size = lines > 1 ? plural(lines, "line") : plural(text.length, "character");
    const mark = `[Paste ${this.#pastes.size + 1}: ${size}]`;
    // What the model was sent may hold anything, and comes back here by the history or a fork.
    const isMarked = lines > SHOWN_LINES || text.length > SHOWN_CHARS || /[^\P{Cc}\n\t]/u.test(text);
    if (isMarked) this.#pastes.set(mark, text);
    this.insert(isMarked ? mark : text);
  }

  /** Deletes that many UTF-16 code units before the caret. */
  erase(length: number): void {
    this.#steps.erase(length);
  }

  edit({ name, text, event }: Key): void {
    if (name === "text") this.insert(text);
    else if (name === "ctrl+w")
      this.#steps.whole(() => this.erase(/\S{0,200}\s*$/.exec(this.beforeCaret.slice(-400))?.[0].length ?? 0));
    else if (event) this.#steps.whole(() => this.#area.handleKeyPress(event));
  }

  rowsAt(width: number): number {
    return Math.max(1, this.#area.editorView.measureForDimensions(width, 1)?.lineCount ?? 1);
  }

  /** Without a box, the editor is hidden. */
  place(themeRenderer: ThemeRenderer, box?: { left: number; top: number; width: number; height: number }): void {
    const area = this.#area;
    if (themeRenderer !== this.#themeRenderer) {
      const fore = themeRenderer.fore();
      Object.assign(area, { textColor: fore, focusedTextColor: fore, cursorColor: themeRenderer.fore("accent") });
      area.selectionBg = themeRenderer.back("selection");
      this.#themeRenderer = themeRenderer;
    }
    if (JSON.stringify(box ?? {}) === this.#placed) return;
    this.#placed = JSON.stringify(box ?? {});
    Object.assign(area, box, { visible: box !== undefined });
    if (!box) {
      area.blur();
      return;
    }
    // It has scrolled to keep the caret in view, and now has room for the rows above again.
    const top = Math.max(0, Math.min(area.scrollY, this.rowsAt(box.width) - box.height));
    area.editorView.setViewport(0, top, box.width, box.height, false);
    area.focus();
  }
}
