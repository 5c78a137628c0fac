/** What one shell process must run. */
interface CommandSpec {
  command: string;
  /** The process runs in `cwd`, or in `home` if `cwd` no longer exists. */
  cwd: string;
  home: string;
  /** The state that an earlier process saved. */
  saved: string | undefined;
  /**
   * Where the process saves its state, however the command ends. A job saves none, and waits for its background
   * processes.
   */
  stateFile: string | undefined;
  /** The environment that the process was started with. */
  env: Record<string, string>;
}

/** How to run commands in one kind of shell. */
export interface ShellDialect {
  /**
   * The arguments that make the shell read its script from stdin. Windows has no reliable way to quote it as an
   * argument.
   */
  args: string[];
  env: Record<string, string>;
  script(spec: CommandSpec): string;
  /** Returns the working folder in a saved state, or undefined if the save was truncated. */
  folderIn(saved: string): string | undefined;
}
