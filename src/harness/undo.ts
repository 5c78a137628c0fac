import type { Middleware } from "../core/tool.ts";
import type { Place } from "../workspace/paths.ts";

export interface UndoOptions {
  place: Place;
  configFolder: string;
  sessionId: string;
  onlyReads(command: string): Promise<boolean>;
  warn(text: string): void;
}

export interface Undo {
  middleware: Middleware;
  beginTurn(prompt: string): void;
  warm(): void;
  notes(): Promise<Record<string, string>>;
  close(): Promise<void>;
}

export function startUndo(_options: UndoOptions): Undo {
  return {
    middleware: (_action, _context, next) => next(),
    beginTurn() {},
    warm() {},
    notes: async () => ({}),
    close: async () => {},
  };
}
