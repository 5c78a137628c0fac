// This folder decides what a running command can see and write. `Sandbox` turns the guard's grant for a command into
// mounts and environment variables. `platform/` enforces them, with bubblewrap on Linux and Seatbelt on macOS.

import { existsSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Access } from "#cjh-core";
import { few } from "#cjh-core/toolkit";
import { projectKey } from "../../config/project.ts";
import type { Settings } from "../../config/schema.ts";
import type { Mount } from "../../platform/profile.ts";
import { displayPath, isWithin, realPath } from "../../workspace/paths.ts";
import type { Ending } from "../../workspace/shell/contract.ts";
import { type Confinement, PIPES_FOLDER } from "../../workspace/shell/keeper.ts";
import { entryNameIn, SYSTEM_TEMP, statsIfAny } from "../../workspace/temp/layout.ts";
import type { Capability } from "../capability.ts";
import { isSecretVariable } from "../secrets.ts";
import type { Territory } from "../territory.ts";
import { cacheVariables, prepareCaches } from "./caches.ts";
import { explain } from "./explain.ts";
import { type Found, findSandbox } from "./find.ts";
import { watchGit } from "./git-watch.ts";
import { type Lift, projectMounts, readOnlyMounts, standingMounts } from "./mounts.ts";
import { PrivateTmp } from "./private-tmp.ts";

/** What the guard has granted one command. */
export interface Terms {
  beyond?: Access["beyond"];
  plan: boolean;
  lifts?: Lift;
  /** The folders outside the workspace that the command may write. */
  opens: readonly string[];
  onlyReads: boolean;
  /** Whether the command's text is read-only. Unlike `onlyReads`, this ignores whether the shell was mutated. */
  prints?: boolean;
  /** Whether earlier commands may have changed what a command name runs. */
  altered?: boolean;
  named: readonly string[];
  source?: string;
}

export type Manner = "alone" | "beside jobs" | "job";

/** How to run one command, and what to check afterwards. */
export interface Placement {
  confinement: Confinement;
  /** Returns a hint for the model if the output suggests that the sandbox blocked the command. */
  explain(output: string): string | undefined;
  /**
   * Call this after the command ends. It reverts forbidden changes to git's config, and returns a note for the model.
   */
  review(ending: Ending): string | undefined;
  /** Whether the command's ports can be reached only from inside the sandbox. */
  isolated: boolean;
}

interface Site {
  territory: Territory;
  capability: Capability;
  settings: NonNullable<Settings["sandbox"]>;
  /** The environment of commands that run outside the sandbox. */
  env: Record<string, string>;
  warn(message: string): void;
}

/** Turns the guard's grant for a command into the sandbox in which the shell runs it. */
export class Sandbox {
  readonly hasNetwork: boolean;
  /** The paths in the workspace that undo could not bring back. Commands in the sandbox cannot change them. */
  unrecoverablePaths: readonly string[] = [];
  readonly #site: Site;
  readonly #open: Confinement;
  readonly #caches: string;
  readonly #standing = new Map<boolean, Mount[]>();
  readonly #privateTmp: PrivateTmp | undefined;
  /**
   * macOS has no private /tmp. These entries of the real one are writable, as they did not exist when a command named
   * them.
   */
  readonly #claimed = new Set<string>();
  #last: Confinement | undefined;
  #found: Promise<Found | undefined> | undefined;

  constructor(site: Site) {
    const { place, configFolder } = site.territory;
    const env = { ...site.env, ...place.variables };
    this.#site = { ...site, env };
    this.hasNetwork = site.settings.network === true && !site.capability.limitsHosts;
    this.#open = { kind: "open", version: "", wrap: (program) => program, env, fixed: [], sandboxed: false };
    this.#caches = join(configFolder, "caches", projectKey(place.original ?? place.root ?? place.cwd));
    const mentions = [...Object.values(env), ...(place.linked ?? []), process.execPath];
    this.#privateTmp = place.temp?.privateTmp ? new PrivateTmp(place.temp, place.temp.privateTmp, mentions) : undefined;
  }

  async isAvailable(): Promise<boolean> {
    return (await this.#find()) !== undefined;
  }

  async place(terms: Terms, manner: Manner): Promise<Placement> {
    const found = await this.#find();
    const { territory, warn } = this.#site;
    const { root, temp } = territory.place;
    if (temp?.isClosed) throw new Error("The session has ended.");
    if (!found) {
      temp?.prepareUnsandboxed(terms.source ?? "");
      return { confinement: this.#open, explain: () => undefined, review: () => undefined, isolated: false };
    }
    temp?.create();
    if (terms.beyond === "sandbox") return this.#placeOutside(terms);
    const { plan, onlyReads } = terms;
    const needsTempMounts = this.#prepareTemp(terms);
    if (root && !terms.prints) this.#privateTmp?.showWorktrees(root);
    const network = !plan && (this.hasNetwork || terms.beyond === "network");
    // An override needs a separate sandbox. A command that runs more than git may need to reach the jobs on their
    // loopback, so it stays in their sandbox and gets no override.
    const lifts = manner === "job" || (manner === "beside jobs" && terms.lifts === "config") ? undefined : terms.lifts;
    const kind = [network && "network", plan && "plan", lifts].filter(Boolean).join() || "usual";
    // A read-only command can reuse the last sandbox without checking again what must be protected.
    const confinement =
      onlyReads && !needsTempMounts && this.#last?.kind === kind
        ? this.#last
        : this.#confine(found, kind, { ...terms, network, lifts });
    this.#last = confinement;
    const watching = root && !plan && !onlyReads && lifts !== "all";
    const setAside = watching ? watchGit(root) : undefined;
    const hidden = terms.named.find((path) => territory.isSecret(path) && !territory.isWritable(path));
    const reviewGit = ({ lapsed }: Ending): string | undefined => {
      const refused = (setAside?.(lifts !== undefined || lapsed) ?? [])
        .map((path) => displayPath(territory.place, path))
        .join(", ");
      if (!refused) return undefined;
      warn(`A command wrote ${refused}, which would later run as you. Its version is set aside as .refused.`);
      return `[The sandbox took back the change to ${refused}, which would run as the user. That needs sandbox: false.]`;
    };
    const review = (ending: Ending): string | undefined => {
      const unpublished = this.#privateTmp?.publish() ?? [];
      // A worker's entries move to its lead when it finishes, so their paths are of no use to the user.
      const elsewhere =
        unpublished.length > 0 &&
        !temp?.lead &&
        `[Another session or program uses that name in /tmp. Your commands see your version; the user finds it at ${few(unpublished, 3)}]`;
      return [reviewGit(ending), elsewhere].filter(Boolean).join("\n");
    };
    const unrecoverable = this.unrecoverablePaths.map((path) => displayPath(territory.place, path));
    const limits = { network, plan, hidden, unrecoverable, stays: territory.place.original !== undefined };
    // The output of a read-only command is file content, which may mention errors that did not happen.
    const explained = (output: string): string | undefined => explain(terms.prints ? "" : output, limits);
    return { confinement, explain: explained, review, isolated: !network };
  }

  /** A command outside the sandbox has the same $TMPDIR, and finds the session's files in the real /tmp. */
  #placeOutside({ altered, source = "" }: Terms): Placement {
    const { temp } = this.#site.territory.place;
    temp?.prepareUnsandboxed(source);
    const confinement = { ...this.#open, env: { ...this.#open.env, ...(temp && { TMPDIR: temp.tmpdir }) } };
    const caveat = altered
      ? "[Outside the sandbox, the PATH and functions set by earlier commands did not apply.]"
      : undefined;
    return { confinement, explain: () => caveat, review: () => undefined, isolated: false };
  }

  /** Gets /tmp ready for a command. Returns whether that may have changed what the sandbox must mount. */
  #prepareTemp({ named, source = "", prints = false, plan }: Terms): boolean {
    if (this.#privateTmp) return this.#privateTmp.prepare(named, source, prints || plan);
    if (prints || plan || process.platform !== "darwin") return false;
    const system = realPath(SYSTEM_TEMP);
    for (const path of named) {
      const name = entryNameIn(system, path);
      if (name && !statsIfAny(join(system, name))) this.#claimed.add(join(system, name));
    }
    return false;
  }

  #find(): Promise<Found | undefined> {
    const { territory, settings, env, warn } = this.#site;
    this.#found ??= (settings.enabled === false ? Promise.resolve(undefined) : findSandbox(territory, env)).then(
      (found) => {
        if (typeof found !== "string") return found;
        warn(`There is no sandbox, so every command that may change something needs approval: ${found}`);
        return undefined;
      },
    );
    return this.#found;
  }

  #confine(
    { confiner, path }: Found,
    kind: string,
    { network, plan, lifts, opens }: Terms & { network: boolean },
  ): Confinement {
    const { territory, settings, env } = this.#site;
    const { root, temp } = territory.place;
    const privateTmp = this.#privateTmp;
    const standing = this.#standing.get(plan) ?? this.#prepare(plan);
    const isHidden = (socket: string): boolean =>
      isWithin(PIPES_FOLDER, socket) || standing.some((mount) => mount.as === "hidden" && isWithin(mount.path, socket));
    const sockets = [...confiner.sockets(), env.SSH_AUTH_SOCK ?? "/run/"].filter(
      (socket) => !socket.startsWith("/run/") && !isHidden(socket) && existsSync(socket),
    );
    const changing: Mount[] = [
      ...(root && !plan ? [...projectMounts(root, lifts), ...readOnlyMounts(this.unrecoverablePaths)] : []),
      ...[...new Set(sockets.map((socket) => realPath(socket)))].map((path): Mount => ({ path, as: "hidden" })),
      ...[...(lifts ? opens : []), ...(plan ? [] : this.#claimed)].map((path): Mount => ({ path, as: "writable" })),
    ];
    const own = cacheVariables(this.#caches, env, network);
    const passed = Object.entries(env).filter(([name]) => !isSecretVariable(name) || settings.env?.includes(name));
    const files = changing.map(({ path }) =>
      confiner.lapses ? [path, statSync(path, { throwIfNoEntry: false })?.ino] : path,
    );
    let activate: (() => void) | undefined;
    return {
      kind,
      version: JSON.stringify([files, privateTmp?.version]),
      passing: lifts !== undefined,
      sandboxed: true,
      isolated: !network && confiner.lapses,
      env: { ...Object.fromEntries(passed), ...own, ...(temp && { TMPDIR: temp.tmpdir }), ...localhostDirect(env) },
      fixed: [
        ...Object.keys(cacheVariables(this.#caches, env, true)),
        ...Object.keys(cacheVariables(this.#caches, env, false)),
      ],
      activate: () => activate?.(),
      wrap(program, folder) {
        const pipes: Mount[] = [
          { path: realPath(PIPES_FOLDER), as: "hidden" },
          { path: realPath(folder), as: "writable" },
        ];
        const all = [...standing, ...changing, ...pipes];
        const withTmp = privateTmp?.addTo(all, !plan);
        activate = withTmp?.activate;
        return [
          ...(territory.place.enterMounts?.() ?? []),
          path,
          ...confiner.argumentsFor({ mounts: withTmp?.mounts ?? all, network }, folder),
          ...program,
        ];
      },
    };
  }

  /** Builds and caches the mounts that last for the session. */
  #prepare(plan: boolean): Mount[] {
    const { territory, capability, env } = this.#site;
    prepareCaches(this.#caches, env);
    mkdirSync(territory.spillFolder, { recursive: true, mode: 0o700 });
    const mounts: Mount[] = [...standingMounts(territory, capability, plan), { path: this.#caches, as: "writable" }];
    this.#standing.set(plan, mounts);
    return mounts;
  }
}

/** A proxy cannot reach the sandbox's own servers. */
function localhostDirect(env: Record<string, string>): Record<string, string> {
  if (!Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name))) return {};
  const list = [env.no_proxy ?? env.NO_PROXY, "localhost", "127.0.0.1", "::1"].filter(Boolean).join();
  return { no_proxy: list, NO_PROXY: list };
}
