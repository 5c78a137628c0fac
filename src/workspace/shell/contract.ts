import type { Confinement } from "./keeper.ts";

export interface Run {
  confinement: Confinement;
  timeoutMs: number;
  signal: AbortSignal;
  onText(text: string): void;
}

export interface Ending {
  code: number;
  stopped?: "timeout" | "cancelled";
  /**
   * Whether the command ran in an outdated sandbox, so that it could share a loopback with processes still running
   * there.
   */
  lapsed: boolean;
}

export interface Job {
  ended: Promise<number>;
  stop(): Promise<void>;
}

/** A session's shell. Its working folder, variables and functions survive `exit` and a timeout. */
export interface Shell {
  readonly cwd: string;
  /** Starts the shell in advance, so that the first command does not wait for it. */
  warm(confinement: Confinement): void;
  /** Returns and clears what background processes have printed since the last command ended. */
  takeLateOutput(): string;
  run(command: string, run: Run): Promise<Ending>;
  /** Starts a background job in a copy of the shell. */
  background(command: string, run: Pick<Run, "confinement" | "onText">): Promise<Job>;
  /** Ends every process that the shell started. */
  close(): Promise<void>;
}
