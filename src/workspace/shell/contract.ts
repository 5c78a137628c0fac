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
  /** It ran under an older version of its confinement, to share a loopback with what was still running there. */
  lapsed: boolean;
}

export interface Job {
  ended: Promise<number>;
  stop(): Promise<void>;
}

/** A session's shell. Its folder, variables and functions outlast `exit` and a timeout. */
export interface Shell {
  readonly cwd: string;
  /** Starts the shell ahead of its first command. */
  warm(confinement: Confinement): void;
  /** What commands left in the background have printed since the last one ended. */
  takeLateOutput(): string;
  run(command: string, run: Run): Promise<Ending>;
  /** Runs a command in a copy of the shell. */
  background(command: string, run: Pick<Run, "confinement" | "onText">): Promise<Job>;
  /** Ends every process that the shell started. */
  close(): Promise<void>;
}
