/** One rule of a sandbox, for a real path and all below it. A deeper rule wins. */
export interface Mount {
  path: string;
  /** The real path, where the sandbox shows it as another `path`. Only bubblewrap can do that. */
  source?: string;
  /** `closed` is hidden so that it cannot be taken for empty; `pinned` is writable, but cannot be moved. */
  as: "writable" | "pinned" | "read-only" | "hidden" | "closed";
  /** What a hidden file holds instead. */
  content?: string;
}

/** Everything is readable and nothing is writable, but for `mounts`. */
interface Profile {
  mounts: Mount[];
  network: boolean;
}

/** An operating system's way to hold a process to a profile. */
export interface Confiner {
  program: string;
  /** How to get it. */
  advice: string;
  /** Its rules are tied to files and not to names, so they lapse where a file is replaced. */
  lapses: boolean;
  /** What goes between the program and the command. `scratch` is a private folder. */
  argumentsFor(profile: Profile, scratch: string): string[];
  /** Where the host's processes listen, outside the places that are always hidden. */
  sockets(): string[];
}

export function outermostFirst(mounts: readonly Mount[]): Mount[] {
  return mounts.toSorted((one, other) => one.path.length - other.path.length);
}
