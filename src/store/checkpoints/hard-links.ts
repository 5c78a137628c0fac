import { existsSync, linkSync, mkdirSync, renameSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";
import { CjhError } from "#cjh-core";
import { attempt } from "#cjh-core/toolkit";
import { DELETED_FILES, LINKED_FILES } from "./layout.ts";
import { onDisk } from "./names.ts";

/**
 * Keeps the files that are not worth copying by giving each a second name in the store. A hard link takes no space and
 * outlasts any deletion, rename or replacement of the file. It does not protect against a write into the file itself.
 */
export class HardLinks {
  readonly #linkedFolder: string;
  readonly #deletedFolder: string;

  constructor(workspaceStore: string) {
    this.#linkedFolder = join(workspaceStore, LINKED_FILES);
    this.#deletedFolder = join(workspaceStore, DELETED_FILES);
  }

  /** Returns the link's name, or undefined if the file cannot be linked, as when it is on another file system. */
  add(path: string, { ino, birthtimeMs }: Stats): string | undefined {
    // The birth time tells a file from a later one that reuses its inode number.
    const name = `${ino}-${birthtimeMs}`;
    mkdirSync(this.#linkedFolder, { recursive: true, mode: 0o700 });
    try {
      linkSync(onDisk(path), join(this.#linkedFolder, name));
      return name;
    } catch (error) {
      return (error as NodeJS.ErrnoException).code === "EEXIST" ? name : undefined;
    }
  }

  /**
   * Records that a call removed the file from the workspace. Pruning keeps such a file for undo, whereas it soon frees
   * the space of a file that the user deleted.
   */
  retain(name: string): void {
    const link = join(this.#linkedFolder, name);
    if (statSync(link, { throwIfNoEntry: false })?.nlink !== 1) return;
    mkdirSync(this.#deletedFolder, { recursive: true, mode: 0o700 });
    attempt(() => renameSync(link, join(this.#deletedFolder, name)));
  }

  /** Gives the file a name at `destination` again. */
  restore(name: string, destination: string): void {
    const [linked, deleted] = [join(this.#linkedFolder, name), join(this.#deletedFolder, name)];
    if (!existsSync(linked) && !existsSync(deleted)) throw new CjhError("storage", "its snapshot is no longer stored");
    if (!existsSync(linked)) {
      mkdirSync(this.#linkedFolder, { recursive: true, mode: 0o700 });
      renameSync(deleted, linked);
    }
    linkSync(linked, onDisk(destination));
  }
}
