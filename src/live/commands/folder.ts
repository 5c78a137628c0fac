import { resolve } from "node:path";
import { CjhError } from "#cjh-core";
import { typedPath } from "../../config/folder.ts";
import { isFolder } from "../../store/sessions/format.ts";
import { realPath } from "../../workspace/paths.ts";
import type { LiveSession, Opener } from "../live-session.ts";
import type { Menu, MenuItem, Outcome } from "./menu.ts";

/** `/folder [PATH]` gives a new folder to a session whose own is gone. */
export async function setFolder(live: LiveSession, typed: string, open?: Opener): Promise<Outcome> {
  const { agent, launch } = live;
  if (!typed) return { text: live.folderQuestion ?? `This session works in ${agent.place.cwd}.` };
  if (!live.folderQuestion)
    throw new CjhError("usage", `This session's folder ${agent.place.cwd} still exists, so the session stays there.`);
  const folder = realPath(resolve(launch.cwd, typedPath(typed)));
  if (!isFolder(folder)) throw new CjhError("usage", `There is no folder ${folder}. Give the whole path of one.`);
  agent.save();
  (await import("../../store/sessions/manage.ts")).setSessionFolder(agent.config.folder, live.id, folder);
  const next = await live.replace({ resume: live.id }, open);
  return { next, text: `This session now works in ${folder}.` };
}

/** The folder that cjh was started in may be another project, so it is not the first choice. */
export async function folderMenu({ folderQuestion, agent, launch }: LiveSession): Promise<Menu | undefined> {
  if (!folderQuestion) return undefined;
  const ask = { what: "The folder's path" };
  const items: MenuItem[] = [
    { label: "Type its new path…", detail: `it was ${agent.place.cwd}`, line: "/folder", ask },
  ];
  if (isFolder(launch.cwd))
    items.push({ label: "Where cjh was started", detail: launch.cwd, line: `/folder ${launch.cwd}` });
  return { title: "Where should this session work?", items, typedLine: "/folder" };
}
