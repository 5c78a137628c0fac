import { mkdirSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { statsOf } from "../../store/checkpoints/entry.ts";
import { isWithin, realPath, rebasePath, type Workspace } from "../../workspace/paths.ts";
import { Base } from "./base.ts";
import { Filling, isCopyable, type Order } from "./fill.ts";
import { GitTrace } from "./git-trace.ts";
import { History } from "./history.ts";
import { dependencyFolderOf } from "./ignored.ts";
import { sortIgnoredOutput } from "./ignored-output.ts";
import { Overlays } from "./overlays.ts";
import { findProgram } from "./programs.ts";
import { isTouchedSince, Reverts } from "./reverts.ts";
import { type Found, type Scan, scanCopy } from "./scan.ts";
import { newFolder, removeFolder } from "./shelf.ts";
import { type Change, foldersAbove, isSame, LINK, MAX_TEXT_BYTES, under, type Version, versionAt } from "./version.ts";

const MAX_CHANGE_BYTES = 2 ** 28;

type CopyOptions = Omit<Order, "to" | "excluded">;

/** What a worker did to the files of its copy. All paths are from the root. */
export interface Work {
  /** What a merge brings to the workspace. */
  changes: Change[];
  /** Ignored files and new repositories that are not merged, and that exist only in the copy. */
  toSave: Found[];
  regenerable: string[];
  deletedIgnored: string[];
  emptyFolders: string[];
  /** Files in which its git commands discarded what the workspace holds. */
  reverted: string[];
}

/** A worker's own copy of a workspace. */
export class Copy {
  readonly original: string;
  readonly root: string;
  /** Tells this copy from the others. */
  readonly id: string;
  /** One for each repository in the copy. */
  histories: History[] = [];
  readonly #folder: string;
  readonly #base: Base;
  readonly #filling: Filling;
  readonly #reverts = new Reverts();
  /** What the worker had deleted in overlays before they were replaced by copies. */
  readonly #deletedInOverlays: string[] = [];
  /** Set where it is not known what git discarded, so that a merge could remove the user's work. */
  #revertsError: unknown;
  #overlays: Overlays | undefined;
  #trace: GitTrace | undefined;

  static async make(configFolder: string, options: CopyOptions): Promise<Copy> {
    const copy = new Copy(configFolder, options);
    try {
      await copy.#fill(options.isSandboxed);
      return copy;
    } catch (error) {
      await copy.remove();
      throw error;
    }
  }

  private constructor(configFolder: string, options: CopyOptions) {
    this.#folder = newFolder(configFolder);
    this.id = this.#folder.slice(-6);
    this.original = options.from;
    // Some tools take the project's name from its folder.
    this.root = join(this.#folder, "copy", basename(options.from));
    mkdirSync(dirname(this.root));
    this.#base = new Base(join(this.#folder, "base"));
    this.#filling = new Filling({ ...options, to: this.root, excluded: realPath(configFolder) }, this.#base);
  }

  get readOnly(): readonly string[] {
    return this.#filling.readOnly;
  }

  get leftOut(): readonly string[] {
    return this.#filling.leftOut;
  }

  /** The worker's place, given the lead's working folder. That is made here if it was left out. */
  placeFor(leadsCwd: string): Workspace {
    const { root, original } = this;
    const cwd = rebasePath(leadsCwd, original, root);
    if (!isWithin(root, realPath(cwd))) throw new Error(`${leadsCwd} is inside an ignored folder that is too large`);
    if (!statsOf(cwd)) mkdirSync(cwd, { recursive: true });
    const linked = [...this.#filling.linked];
    return { cwd, root, original, linked, variables: this.#trace?.variables, enterMounts: this.#overlays?.enter };
  }

  /** Makes a path count as the worker's work even where it is ignored. */
  claim(path: string): void {
    if (!isWithin(this.root, path)) return;
    const own = path.slice(this.root.length + 1);
    this.#addOverlaidToBase(own);
    for (const each of [own, ...foldersAbove(own)]) this.#filling.tracked.add(each);
  }

  hasFolder(path: string): boolean {
    return statsOf(under(this.root, path))?.isDirectory() === true;
  }

  /** Runs one of the worker's commands, and notes the files in which git then discarded what the workspace holds. */
  async watchGit<T>(command: string, run: () => Promise<T>): Promise<T> {
    // A background job may have run git since the last command.
    await this.#noteReverts();
    // The time of a deletion is not recorded anywhere, so the earlier ones are listed before git can add to them.
    const mayDiscard = /\bgit\b.*\b(stash|checkout|switch|restore|reset|clean)\b/s.test(command);
    const deletedBefore = new Set(mayDiscard ? this.#scan().deletedSource : []);
    try {
      return await run();
    } finally {
      await this.#noteReverts(deletedBefore);
    }
  }

  /**
   * Replaces by a plain copy each overlay that one of `typed` paths may mean, so that the worker can move or remove it.
   * Returns the paths of those that it replaced.
   */
  async removeOverlays(typed: readonly string[]): Promise<string[]> {
    const ends = typed.map((path) => `/${path.replace(/^(\.+\/)+|\/$/g, "")}`);
    const isMeant = (path: string): boolean =>
      [path, ...foldersAbove(path)].some((each) =>
        ends.some((end) => end.endsWith(`/${each}`) || `/${each}`.endsWith(end)),
      );
    const removed: string[] = [];
    // One that cannot be copied stays a mount, and the command then says why it failed.
    for (const path of this.#overlaid.filter(isMeant))
      if (await this.#removeOverlay(path).catch(() => false)) removed.push(path);
    return removed;
  }

  async collectWork(): Promise<Work> {
    await this.#noteReverts();
    if (this.#revertsError) throw this.#revertsError;
    const scan = this.#scan();
    const changes = this.#reverts.subtractFrom(this.#compare(scan.source, scan.deletedSource));
    const deletions = changes.filter(({ after }) => !after);
    const differing = scan.ignored.filter((file) => !this.#isAsCopied(file));
    const output = sortIgnoredOutput(differing, deletions, this.original, (path) => this.#base.has(path));
    for (const { path } of output.toMerge) this.#addOverlaidToBase(path);
    const deleted = [
      ...scan.deletedIgnored,
      ...this.#deletedInOverlays.filter((path) => !statsOf(under(this.root, path))),
    ];
    const deletedIn = deleted.flatMap((path) => dependencyFolderOf(path) ?? []);
    const isOwn = (path: string): boolean => !dependencyFolderOf(path);
    return {
      changes: [...changes, ...this.#compare(output.toMerge, [])],
      toSave: [...output.toSave, ...scan.repositories.filter(({ path }) => isOwn(path))],
      regenerable: [...new Set([...output.regenerable, ...deletedIn])],
      deletedIgnored: deleted.filter(isOwn),
      emptyFolders: scan.emptyFolders.filter((path) => isOwn(`${path}/`) && !statsOf(under(this.original, path))),
      reverted: this.#reverts.paths,
    };
  }

  /** The same changes as the workspace would have them: a link that names the copy names the workspace. */
  inOriginal(changes: readonly Change[]): Change[] {
    const back = (version: Version | undefined): Version | undefined =>
      version?.kind === LINK
        ? { kind: LINK, bytes: Buffer.from(rebasePath(version.bytes.toString(), this.root, this.original)) }
        : version;
    return changes.map(({ path, before, after }) => ({ path, before: back(before), after: back(after) }));
  }

  /** Leaves the files where they are, until a later run sweeps them. */
  async abandon(): Promise<void> {
    this.#base.close();
    this.#trace?.close();
    await this.#overlays?.unmount();
  }

  async remove(): Promise<void> {
    await this.abandon();
    await removeFolder(this.#folder);
  }

  get #overlaid(): string[] {
    return [...(this.#overlays?.layers.values() ?? [])].map(({ path }) => path);
  }

  get #files(): string {
    return this.#overlays?.files ?? this.root;
  }

  async #fill(isSandboxed: boolean): Promise<void> {
    const filling = this.#filling;
    await filling.copyWorkspace();
    // Without a sandbox, commands do not enter the namespace that has the mounts.
    if (filling.large.length > 0 && isSandboxed && process.platform === "linux") {
      const layers = filling.large.map((path, at) => ({ path, upper: join(this.#folder, `upper-${at}`) }));
      for (const layer of layers) filling.prepareLayer(layer);
      this.#overlays = await Overlays.mount(this.original, this.root, layers);
    }
    if (!this.#overlays) await filling.copyLargeFolders();
    const git = findProgram("git", this.original);
    const [first] = filling.repositories;
    if (git && first !== undefined) {
      this.#trace = new GitTrace(join(this.root, first, ".git/cjh-trace"));
      for (const path of filling.repositories)
        this.histories.push(await History.read(git, path, under(this.#files, path)));
    }
    this.#base.seal();
  }

  async #removeOverlay(path: string): Promise<boolean> {
    const location = under(this.#files, path);
    const inode = statsOf(location)?.ino ?? 0;
    const layer = this.#overlays?.layers.get(inode);
    if (!layer || !isCopyable(under(this.root, path))) return false;
    this.#deletedInOverlays.push(...this.#scan().deletedIgnored.filter((each) => each.startsWith(`${path}/`)));
    await this.#overlays?.replaceByCopy(inode, path);
    for (const name of readdirSync(location, { recursive: true, encoding: "utf8" })) {
      const source = under(this.original, under(path, name));
      const [stats, sourceStats] = [statsOf(under(location, name)), statsOf(source)];
      if (stats && sourceStats && !stats.isDirectory() && !statsOf(under(layer.upper, name)))
        this.#base.setByReference(under(path, name), stats, source, sourceStats);
    }
    return true;
  }

  async #noteReverts(deletedBefore?: ReadonlySet<string>): Promise<void> {
    const { effect, since = 0 } = this.#trace?.take() ?? {};
    if (!effect) return;
    try {
      const { source, deletedSource } = this.#scan();
      // A large new file is nothing that the workspace held, and need not be read.
      const relevant = source.filter(({ path, stats }) => this.#base.has(path) || stats.size <= MAX_TEXT_BYTES);
      const changes = this.#compare(relevant, deletedSource);
      const touched = changes.filter(
        ({ path, after }) => (after || !deletedBefore?.has(path)) && isTouchedSince(this.#files, path, since),
      );
      await this.#reverts.update(changes, touched, effect, this.histories);
    } catch (error) {
      this.#revertsError = error;
    }
  }

  #scan(): Scan {
    const { tracked, wasIgnored, repositories } = this.#filling;
    const layers = this.#overlays?.layers ?? new Map();
    return scanCopy({ files: this.#files, base: this.#base, layers, repositories, tracked, wasIgnored });
  }

  #compare(files: readonly Found[], deleted: readonly string[]): Change[] {
    const changes: Change[] = [];
    let bytes = 0;
    for (const { path, location, stats } of files) {
      if (bytes + stats.size > MAX_CHANGE_BYTES) throw new Error("its new and changed files hold over 256 MiB");
      const [before, after] = [this.#base.get(path), versionAt(location, stats)];
      if (isSame(before, after)) continue;
      bytes += stats.size;
      changes.push({ path, before, after });
    }
    return [...changes, ...deleted.map((path) => ({ path, before: this.#base.get(path), after: undefined }))];
  }

  /** An overlay copies a file to its upper layer as soon as a program opens it for writing, even if nothing is written. */
  #isAsCopied({ path, location, stats }: Found): boolean {
    if (this.#base.has(path)) return this.#base.holds(path, stats, location);
    const lower = statsOf(under(this.original, path));
    return lower?.size === stats.size && lower.mtimeMs === stats.mtimeMs;
  }

  /** The base lists no file of an overlaid folder until it is needed for a merge. */
  #addOverlaidToBase(path: string): void {
    if (this.#base.has(path) || this.#filling.tracked.has(path)) return;
    if (this.#overlaid.some((folder) => path.startsWith(`${folder}/`)))
      this.#base.set(path, versionAt(under(this.original, path)));
  }
}
