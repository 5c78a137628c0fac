import { dirname, sep } from "node:path";
import { changesOf } from "./changes.ts";
import { Checkpoints, type Site } from "./checkpoints.ts";
import { isFolder } from "./judge.ts";

/** More than this in one folder are the work of a build or an install. */
const MAX_NAMED = 40;

/** The files that a session has changed and that have not been taken back. */
export function changedIn(site: Site, session: string, named: (path: string) => string): string[] {
  const store = new Checkpoints(site);
  try {
    const turns = store.turns().filter((turn) => turn.session === session && turn.moved?.direction !== "undo");
    const changes = turns.flatMap((turn) => changesOf(store.packs, turn, "redo"));
    const paths = new Set(changes.filter(({ from, to }) => !isFolder(to ?? from)).map(({ path }) => named(path)));
    const groups = Map.groupBy(paths, (path) => dirname(path).split(sep)[0]);
    return [...groups.values()].flatMap((group) =>
      group.length > MAX_NAMED ? `${group.length} files in ${sharedFolder(group)}` : group,
    );
  } finally {
    store.close();
  }
}

function sharedFolder(paths: readonly string[]): string {
  let folder = dirname(paths[0] ?? "");
  while (folder !== dirname(folder) && !paths.every((path) => path.startsWith(folder + sep))) folder = dirname(folder);
  return folder;
}
