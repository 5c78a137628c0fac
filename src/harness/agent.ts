import { connectionFor } from "../config/connection.ts";
import { knownKeys } from "../config/keys.ts";
import { type Config, loadConfig } from "../config/load.ts";
import { messageOf } from "../core/errors.ts";
import type { Entry } from "../core/log.ts";
import { Session } from "../core/session.ts";
import type { Middleware } from "../core/tool.ts";
import { type Approver, guard } from "../guard/guard.ts";
import { Redactor } from "../guard/redact.ts";
import { connect } from "../models/connect.ts";
import { mockModel } from "../models/mock.ts";
import { createHost } from "../platform/host.ts";
import { debugLog } from "../store/debug-log.ts";
import { newSessionId } from "../store/sessions/format.ts";
import { LogWriter } from "../store/sessions/writer.ts";
import { Spill } from "../store/spill.ts";
import type { Commands } from "../tools/shell/commands.ts";
import { findPlace, isWithin, type Place, realPath } from "../workspace/paths.ts";
import { Instructions } from "./instructions.ts";
import type { Launch } from "./launch.ts";
import { surroundings, systemPrompt } from "./system-prompt.ts";
import { toolset } from "./toolset.ts";

const MAX_ROUNDS = 1000;

export interface Agent {
  session: Session;
  place: Place;
  config: Config;
  /** Ends all that it started, and frees the session for another process. */
  close(): Promise<void>;
}

/** How an agent reaches its user. */
export interface User {
  approve: Approver;
  warn(message: string): void;
}

/** The composition root: settings in, an agent out. */
export async function openAgent(launch: Launch, user: User): Promise<Agent> {
  const config = await loadConfig(launch.env, user.warn);
  const { folder, settings } = config;
  const keys = knownKeys(config);
  const redactor = new Redactor(keys);
  const host = createHost(debugLog(folder, redactor.redact));
  const model = launch.mock ? mockModel : connect(host, connectionFor(config, launch.choice));

  const { writer, entries } = await openLog(folder, launch, user);
  const { id, cwd } = writer.identity;
  const place = findPlace(cwd);
  const spill = new Spill(folder, id);

  let commands: Commands | undefined;
  const startCommands = async (): Promise<Commands> => {
    const { Commands } = await import("../tools/shell/commands.ts");
    const { commandEnvironment } = await import("../workspace/shell/environment.ts");
    const open = { wrap: (program: string[]) => program, env: commandEnvironment(launch.env, keys), sandboxed: false };
    commands ??= new Commands({
      place,
      spill,
      redactor,
      confinement: async () => open,
      maxChars: settings.tool_result_max_chars,
    });
    return commands;
  };
  let starting: Promise<Commands> | undefined;
  const tools = launch.chat
    ? []
    : toolset({ place, commands: () => (starting ??= startCommands()), mayShow: () => true });
  const mayShow = (path: string): boolean => isWithin(place.root ?? place.cwd, path);
  const instructions = new Instructions({ place, configFolder: folder, mayShow, warn: user.warn });
  const approve: Approver = launch.yes ? async () => ({ allow: true }) : user.approve;
  const middleware: Middleware[] = [
    guard(place, realPath(spill.folder), approve),
    instructions.middleware(() => commands?.cwd),
    redactor.middleware,
  ];

  const session = new Session(
    id,
    {
      host,
      model,
      tools,
      middleware,
      realPath,
      brief: async (known) => ({
        system: systemPrompt(tools, settings.system_prompt),
        notes: { ...surroundings(place), ...(await instructions.standing(known)) },
      }),
      store: { append: (entry) => writer.append(entry), spill: (callId, text) => spill.save(callId, text) },
      resultChars: settings.tool_result_max_chars,
      limits: { ...launch.limits, rounds: launch.limits.rounds ?? settings.max_iterations ?? MAX_ROUNDS },
    },
    entries,
  );
  let warming: Timer | undefined;
  session.subscribe(({ type }) => {
    if (type !== "user_message" || launch.chat) return;
    // Once the request is on its way, while the model thinks.
    warming = setTimeout(() => {
      starting ??= startCommands();
      starting.then((each) => each.warm()).catch((error) => host.log(messageOf(error)));
      host.log(`A turn began in session ${id}, with ${session.options.model.name}.`);
    }, 1);
  });
  return {
    session,
    place,
    config,
    async close() {
      clearTimeout(warming);
      await (await starting)?.close();
      writer.close();
    },
  };
}

async function openLog(folder: string, launch: Launch, user: User): Promise<{ writer: LogWriter; entries: Entry[] }> {
  const cwd = realPath(launch.cwd);
  if (!launch.resume) return { writer: new LogWriter(folder, { id: newSessionId(), cwd }), entries: [] };
  const { latestSession, resumeSession } = await import("../store/sessions/resume.ts");
  const id = launch.resume === true ? await latestSession(folder, cwd) : launch.resume;
  return resumeSession(folder, { id, fork: launch.fork, cwd }, user.warn);
}
