import { existsSync } from "node:fs";
import { join } from "node:path";
import { chosenByVariables } from "../config/connection.ts";
import { knownKeys } from "../config/keys.ts";
import { type Config, loadConfig } from "../config/load.ts";
import type { Choice } from "../config/schema.ts";
import { messageOf } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import type { Model } from "../core/model.ts";
import { Session, type SessionOptions } from "../core/session.ts";
import type { Middleware } from "../core/tool.ts";
import { Capability } from "../guard/capability.ts";
import type { Approver } from "../guard/guard.ts";
import { Redactor } from "../guard/redact.ts";
import { mockModel } from "../models/mock.ts";
import { createHost } from "../platform/host.ts";
import { debugLog } from "../store/debug-log.ts";
import type { Memory } from "../store/memory.ts";
import type { LogWriter } from "../store/sessions/writer.ts";
import { Spill } from "../store/spill.ts";
import { webKeys } from "../tools/web/index.ts";
import { findPlace, type Place, realPath } from "../workspace/paths.ts";
import { Instructions } from "./instructions.ts";
import type { Launch } from "./launch.ts";
import { modelFor, secondModel } from "./models.ts";
import { type OpenLog, openLog, rememberedChoice } from "./open-log.ts";
import { newShellNote, PLAN_NOTE, surroundings, systemPrompt } from "./system-prompt.ts";
import { listEditTool, toolset } from "./toolset.ts";
import { startUndo, type Undo } from "./undo.ts";
import type { Parts, Workbench } from "./workbench.ts";

const MAX_ROUNDS = 1000;

/** How an agent reaches its user. */
export interface User {
  approve: Approver;
  warn(message: string): void;
}

interface Opened extends OpenLog {
  place: Place;
  config: Config;
  keys: string[];
  redactor: Redactor;
  host: Host;
  choice: Choice;
  model: Model;
}

/** The composition root: settings in, an agent out. */
export class Agent {
  readonly session: Session;
  readonly place: Place;
  readonly config: Config;
  readonly redactor: Redactor;
  /** What picks the model, over the environment and the settings. */
  choice: Choice;
  /** While set, nothing may be changed. The model hears of it at the next turn. */
  planning: boolean;
  readonly #writer: LogWriter;
  readonly #parts: Parts;
  readonly #undo: Undo;
  readonly #instructions: Instructions;
  #bench: Workbench | undefined;
  #loading: Promise<Workbench> | undefined;
  #warming: Timer | undefined;

  static async open(launch: Launch, user: User): Promise<Agent> {
    const log = await openLog(launch, user.warn);
    try {
      const place = findPlace(log.writer.identity.cwd);
      const config = await loadConfig(launch.env, place.root, user.warn);
      const keys = [...knownKeys(config), ...webKeys(config)];
      const redactor = new Redactor(keys);
      // The first message is logged before the workbench has looked for such files.
      const envFiles = [place.root ?? place.cwd, place.cwd].map((folder) => join(folder, ".env")).filter(existsSync);
      if (envFiles.length > 0) new (await import("../guard/env-files.ts")).EnvSecrets(redactor, envFiles);
      const host = createHost(debugLog(config.folder, redactor.redact));
      const isChosen = [launch.choice, chosenByVariables(config)].flatMap(Object.values).some(Boolean);
      const choice = (isChosen ? undefined : rememberedChoice(log)) ?? launch.choice;
      const model = launch.mock ? mockModel : await modelFor(host, config, choice, user.warn);
      return new Agent(launch, user, { ...log, place, config, keys, redactor, host, choice, model });
    } catch (error) {
      log.writer.close();
      throw error;
    }
  }

  private constructor(launch: Launch, user: User, opened: Opened) {
    const { writer, entries, place, config, keys, redactor, host, choice, model } = opened;
    const { folder: configFolder, settings } = config;
    const { id: sessionId } = writer.identity;
    const { warn } = user;
    const spill = new Spill(configFolder, sessionId);
    const capability = new Capability(settings.capability, place);
    const approve: Approver = launch.yes ? async () => ({ allow: true }) : user.approve;
    const planning = (): boolean => this.planning;
    const onlyReads = async (command: string): Promise<boolean> =>
      this.planning || this.#loaded.guard.onlyReads(command);
    this.place = place;
    this.config = config;
    this.redactor = redactor;
    this.choice = choice;
    this.planning = launch.plan === true;
    this.#writer = writer;
    this.#parts = {
      config,
      place,
      sessionId,
      capability,
      spill,
      redactor,
      keys,
      noSandbox: launch.noSandbox,
      planning,
      approve,
      warn,
    };
    this.#undo = startUndo({ place, configFolder, sessionId, onlyReads, warn });
    this.#instructions = new Instructions({ place, configFolder, capability, warn });

    const options: SessionOptions = {
      host,
      model,
      tools: launch.chat
        ? []
        : toolset({
            config,
            place,
            capability,
            memory: () => this.#memory(),
            redact: redactor.redact,
            bench: () => this.#loaded,
          }),
      middleware: this.#middleware(),
      realPath,
      brief: (known) => this.#brief(known),
      store: {
        append: (entry) => writer.append(redactor.redactEntry(entry)),
        spill: (callId, text) => spill.save(callId, text),
      },
      compaction: {
        tokens: settings.compact_token_threshold,
        messages: settings.compact_threshold,
        keep: settings.compact_keep,
        model: launch.mock ? undefined : secondModel(host, config, choice, "summary_model", warn),
      },
      resultChars: settings.tool_result_max_chars,
      limits: { ...launch.limits, rounds: launch.limits.rounds ?? settings.max_iterations ?? MAX_ROUNDS },
    };
    this.session = new Session(sessionId, options, entries);
    this.session.note("shell", newShellNote(this.session.context.state.get("shell")));
    this.#remember();
    let turn = "";
    this.session.subscribe((event) => {
      if (event.type !== "user_message" || event.turn_id === turn || launch.chat) return;
      turn = event.turn_id;
      this.#undo.beginTurn(redactor.redact(event.text));
      this.#warming = setTimeout(() => this.#warm().catch((error) => host.log(messageOf(error))), 1);
    });
  }

  /** Goes on with another model, from the next turn. */
  async use(choice: Choice): Promise<void> {
    const { options } = this.session;
    const model = await modelFor(options.host, this.config, choice, this.#parts.warn);
    this.session.options = {
      ...options,
      model,
      compaction: {
        ...options.compaction,
        model: secondModel(options.host, this.config, choice, "summary_model", this.#parts.warn),
      },
    };
    this.choice = choice;
    this.#remember();
  }

  /** Ends all that it started, and frees the session for another process. */
  async close(): Promise<void> {
    clearTimeout(this.#warming);
    this.session.compactor.cancel(true);
    await (await this.#loading?.catch(() => {}))?.commands.close();
    await this.#undo.close();
    this.#parts.spill.tidy();
    this.#writer.close();
  }

  /** A resumed session keeps its model. Names are stored, and no key. */
  #remember(): void {
    const { provider, model, base_url } = this.choice;
    const choice = { provider, model, base_url };
    if (JSON.stringify(choice) !== JSON.stringify(this.session.context.state.get("choice") ?? {}))
      this.session.append({ type: "state", state: { choice } });
  }

  /** The path that every call takes, the outermost first. */
  #middleware(): Middleware[] {
    return [
      async (action, context, next) => (await this.#load()).guard.middleware(action, context, next),
      this.#undo.middleware,
      this.#instructions.middleware(() => this.#loaded.commands.cwd),
      this.#parts.redactor.middleware,
      (action, context, next) => this.#loaded.learnSecrets(action, context, next),
    ];
  }

  async #brief(known: string[]): ReturnType<SessionOptions["brief"]> {
    listEditTool(this.session.options.tools, this.session.options.model.name, this.config, this.#parts.capability);
    const tools = this.session.options.tools.filter(({ name }) => this.#parts.capability.allowsTool(name));
    const notes = {
      ...surroundings(this.place),
      ...(await this.#instructions.standing(known)),
      ...(await this.#undo.notes()),
      memory: await this.#digest(),
      "plan mode": this.planning ? PLAN_NOTE : "",
    };
    return { system: systemPrompt(tools, this.config.settings.system_prompt), notes };
  }

  /** Notes saved during a session are in its history already, so the digest stays as the session began with it. */
  async #digest(): Promise<string> {
    const known = this.session.context.notes.get("memory");
    if (known !== undefined || !existsSync(join(this.config.folder, "memory"))) return known ?? "";
    return (await this.#memory()).digest().catch((error) => {
      this.#parts.warn(messageOf(error));
      return "";
    });
  }

  async #memory(): Promise<Memory> {
    return new (await import("../store/memory.ts")).Memory(this.config.folder, this.place.root ?? this.place.cwd);
  }

  /** For once a turn's first request is on its way. */
  async #warm(): Promise<void> {
    const { id, options } = this.session;
    options.host.log(`A turn began in session ${id}, with ${options.model.name}.`);
    if (!this.planning) this.#undo.warm();
    await (await this.#load()).warm();
  }

  #load(): Promise<Workbench> {
    this.#loading ??= import("./workbench.ts").then(({ Workbench }) => {
      this.#bench = new Workbench(this.#parts);
      return this.#bench;
    });
    return this.#loading;
  }

  get #loaded(): Workbench {
    if (!this.#bench) throw new Error("A tool ran without passing the guard.");
    return this.#bench;
  }
}
