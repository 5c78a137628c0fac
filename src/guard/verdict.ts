/** One reason to ask the user. */
export interface Concern {
  /** Completes "It asks because …". */
  reason: string;
  /** What "always" would remember, in words for the user. With none, it asks every time. */
  rules?: string[];
}

/** What the settings or plan mode rule out. No approval lifts it. */
export class Denial extends Error {
  constructor(reason: string) {
    super(`Denied: ${reason}. Approval cannot change that, so do not try another way round it.`);
  }
}
