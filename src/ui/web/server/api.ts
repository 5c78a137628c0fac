import * as v from "valibot";
import { CjhError } from "#cjh-core";
import { Transcript, VENDORS } from "#cjh-core/toolkit";
import { version } from "../../../../package.json";
import { type Config, loadConfig } from "../../../config/load.ts";
import { withoutSecrets } from "../../../config/masked.ts";
import { THEME_NAMES, themeNamed } from "../../../config/themes.ts";
import { serversOf } from "../../../extensions/mcp/status.ts";
import { loadSkills } from "../../../extensions/skills/load.ts";
import { listCommands } from "../../../live/commands/index.ts";
import { modelNames } from "../../../live/commands/switching.ts";
import { LOCAL_SERVERS, modelsAt, useKey, useLocal, useServer } from "../../../live/first-run.ts";
import type { Hub } from "../../../live/hub/hub.ts";
import type { SessionController } from "../../../live/session-controller.ts";
import { findSessions } from "../../../live/session-search.ts";
import { renameSession } from "../../../store/sessions/manage.ts";
import { openStored, wholePath } from "../../../store/sessions/reader.ts";
import { replay } from "../../../store/sessions/replay.ts";
import { findPlace } from "../../../workspace/paths.ts";
import { Refusal } from "./door.ts";

export interface Call {
  hub: Hub;
  request: Request;
  query: URLSearchParams;
  /** What stands for `*` in the route. */
  id: string;
}

const SERVER = { url: v.string(), provider: v.optional(v.string()) };
const SET_UP = v.variant("way", [
  v.object({ way: v.literal("key"), provider: v.string(), key: v.string() }),
  v.object({ way: v.literal("server"), ...SERVER, model: v.string() }),
  v.object({ way: v.literal("local") }),
  v.object({ way: v.literal("demo") }),
]);

/** Each resolves to the JSON of its answer. */
export const ROUTES: Record<string, (call: Call) => Promise<object>> = {
  "GET /api/health": async () => ({ status: "ok", version }),
  "GET /api/sessions": async ({ hub, query, request }) => {
    const words = query.get("q") ?? "";
    if (words.length > 500) throw new CjhError("usage", "A search has at most 500 characters.");
    const [offset = 0, limit = Infinity] = [countIn(query, "offset"), countIn(query, "limit")];
    const all = await findSessions(hub.configFolder, words, request.signal);
    const sessions = all
      .slice(offset, offset + limit)
      .map((each) => ({ ...each, busy: hub.find(each.id)?.controller.state.isBusy }));
    return { sessions, total: all.length };
  },
  "GET /api/sessions/*": async ({ hub, id }) => {
    const stored = await openStored(hub.configFolder, id);
    const transcript = new Transcript();
    transcript.load(await wholePath(stored));
    const { cwd, parent } = stored.header;
    return {
      id,
      cwd,
      parent,
      busy: hub.find(id)?.controller.state.isBusy,
      messages: transcript.items,
      rounds: transcript.rounds,
    };
  },
  "PATCH /api/sessions/*": async ({ hub, id, request }) => {
    renameSession(hub.configFolder, id, (await bodyOf(request, v.object({ title: v.string() }))).title);
    return {};
  },
  "DELETE /api/sessions/*": async ({ hub, id }) => {
    await hub.delete(id);
    return {};
  },
  "GET /api/tasks": async ({ hub, query }) => {
    const id = query.get("session_id");
    const open = hub.rooms.filter((room) => !id || room.id === id);
    const lists = open.map(({ id, controller }) => [id, controller.state.tasks] as const);
    if (id && open.length === 0) lists.push([id, (await replay(await openStored(hub.configFolder, id))).context.tasks]);
    return { tasks: lists.flatMap(([session_id, tasks]) => tasks.map((task) => ({ ...task, session_id }))) };
  },
  "GET /api/models": async ({ hub }) => modelNames(await configOf(hub), hub.launch.choice, hub.launch.mock),
  "GET /api/settings": async ({ hub }) => {
    const { settings } = await configOf(hub);
    return { ...withoutSecrets(settings), theme: themeNamed(settings.theme) ?? THEME_NAMES[0] };
  },
  "GET /api/skills": async ({ hub }) => {
    const skills = await loadSkills({ config: await configOf(hub), place: findPlace(hub.launch.cwd), warn() {} });
    return {
      skills: skills.map(({ name, description, isEnabled, tools }) => ({
        name,
        description,
        enabled: isEnabled,
        tools: tools.map((tool) => tool.name),
      })),
    };
  },
  "GET /api/mcp": async ({ hub, query }) => {
    const running = findNamedOrNewest(hub, query)?.mcpStatuses;
    return { servers: running ?? serversOf(await configOf(hub), findPlace(hub.launch.cwd)).statuses };
  },
  "GET /api/commands": async ({ hub, query }) => {
    const commands = findNamedOrNewest(hub, query)?.commands ?? listCommands();
    return { commands: commands.map(({ name, aliases, usage, summary }) => ({ name, aliases, usage, summary })) };
  },
  "GET /api/setup": async () => ({
    vendors: VENDORS.map(({ name, model }) => ({ name, model })),
    servers: LOCAL_SERVERS,
  }),
  "POST /api/setup/models": async ({ hub, request }) => ({
    models: await modelsAt(await configOf(hub), { name: "", ...(await bodyOf(request, v.object(SERVER))) }),
  }),
  "POST /api/setup": async ({ hub, request }) => {
    const [chosen, config] = [await bodyOf(request, SET_UP), await configOf(hub)];
    if (chosen.way === "local") await useLocal(config);
    else if (chosen.way === "server") await useServer(config, { name: "", ...chosen }, chosen.model);
    else if (chosen.way === "key") {
      const vendor = VENDORS.find(({ name }) => name === chosen.provider);
      if (!vendor) throw new CjhError("usage", `provider is one of ${VENDORS.map(({ name }) => name).join(", ")}.`);
      await useKey(config, vendor, chosen.key);
    }
    hub.launch.mock = chosen.way === "demo";
    return {};
  },
};

function findNamedOrNewest(hub: Hub, query: URLSearchParams): SessionController | undefined {
  return (hub.find(query.get("session_id") ?? "") ?? hub.rooms.at(-1))?.controller;
}

function countIn(query: URLSearchParams, name: string): number | undefined {
  const typed = query.get(name);
  if (typed && !/^\d+$/.test(typed)) throw new CjhError("usage", `${name} must be a whole number, 0 or more.`);
  return typed ? Number(typed) : undefined;
}

export function configOf({ launch }: Hub): Promise<Config> {
  return loadConfig(launch.env, findPlace(launch.cwd).root, () => {});
}

/** What was sent is not repeated, since it may be a key. */
export async function bodyOf<T>(request: Request, schema: v.GenericSchema<unknown, T>): Promise<T> {
  const parsed = v.safeParse(schema, await request.json().catch(() => undefined));
  if (parsed.success) return parsed.output;
  throw new Refusal(400, `The body must be a JSON object with a valid ${v.getDotPath(parsed.issues[0]) ?? "content"}.`);
}
