import type { Question } from "../core/events.ts";
import type { Access, Middleware } from "../core/tool.ts";
import { displayPath, isWithin, type Place } from "../workspace/paths.ts";

export interface Answer {
  allow: boolean;
  /** For the model, with a no. */
  message?: string;
}

export type Approver = (question: Question, signal: AbortSignal) => Promise<Answer>;

/** Decides for every tool, from what the call declares. */
export function guard(place: Place, spillFolder: string, approve: Approver): Middleware {
  const inside = (path: string): boolean => place.root !== undefined && isWithin(place.root, path);
  const reasonToAsk = ({ reads = [], writes = [], command }: Access): string | undefined => {
    if (command !== undefined) return "it runs a command";
    const outside = [...writes, ...reads.filter((path) => !isWithin(spillFolder, path))].find((path) => !inside(path));
    return outside && `${displayPath(place, outside)} is outside the workspace`;
  };
  return async (action, context, next) => {
    const reason = reasonToAsk(action.access);
    if (!reason) return next();
    await context.confirmed;
    const question = { tool: action.tool, args: action.args, reason, diff: await action.preview?.(context) };
    const { allow, message } = await approve(question, context.signal);
    if (!allow) throw new Error(`Not run: it needs approval, since ${reason}. ${message ?? "The user said no."}`);
    return next();
  };
}
