import type { Place } from "../workspace/paths.ts";

export async function planUndo(
  _configFolder: string,
  _place: Place,
  direction: "undo" | "redo",
): Promise<{ text: string; apply?: () => Promise<string> }> {
  return { text: `There is nothing to ${direction}.` };
}
