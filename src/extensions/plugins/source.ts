import { join } from "node:path";
import type { JsonObject, Tool, ToolOutput } from "#cjh-core";
import { checkedTool, messageOf } from "#cjh-core/toolkit";
import { pluginFoldersIn } from "../../config/extension-files.ts";
import { foreignAccess } from "../access.ts";
import type { Source, Surroundings } from "../source.ts";
import { isWasm, type Plugin, type PluginTool, readPlugin, scriptIn } from "./manifest.ts";
import { commandFor, type Ending, runProgram } from "./script.ts";
import { checkClaims } from "./trust/publishers.ts";
import type { Program } from "./wasm/launch.ts";

const TOOL_SECONDS = 60;

/** The user's plugins, and a trusted project's. Manifests are read at once, and nothing runs until it is verified. */
export class PluginSource implements Source {
  readonly plugins: Plugin[];
  readonly #around: Surroundings;
  readonly #tools = new Map<Tool, Plugin>();
  readonly #passed = new Set<Plugin>();
  #first: Promise<unknown> | undefined;

  static async open(around: Surroundings, claim: (name: string, owner: string) => boolean): Promise<PluginSource> {
    const { config, warn } = around;
    const tops = [config.folder, ...(config.project?.trusted ? [join(config.project.folder, ".cjh")] : [])];
    const enabled = config.settings.enabled_plugins?.map((name) => name.toLowerCase()) ?? [];
    const plugins = new Map<string, Plugin>();
    const found = new Set<string>();
    for (const folder of tops.flatMap((top) => pluginFoldersIn(join(top, "plugins")))) {
      try {
        const plugin = await readPlugin(folder, warn);
        const key = plugin.name.toLowerCase();
        found.add(key);
        if (enabled.length > 0 && !enabled.includes(key)) continue;
        if (plugins.has(key)) throw new Error(`${plugins.get(key)?.folder} has the same name.`);
        if (plugin.tools.length + Object.keys(plugin.hooks).length === 0)
          throw new Error(`Its ${plugin.manifest.name} has no tools and no hooks.`);
        checkClaims(plugin, config);
        plugins.set(key, plugin);
      } catch (error) {
        warn(`The plugin in ${folder} is left out. ${messageOf(error)}`);
      }
    }
    for (const name of enabled)
      if (!found.has(name)) warn(`enabled_plugins names ${name}, and no such plugin is loaded.`);
    return new PluginSource(around, [...plugins.values()], claim);
  }

  private constructor(around: Surroundings, plugins: Plugin[], claim: (name: string, owner: string) => boolean) {
    this.#around = around;
    this.plugins = plugins;
    for (const plugin of plugins)
      for (const tool of plugin.tools.filter(({ name }) => claim(name, `the plugin ${plugin.name}`)))
        this.#tools.set(this.#toolOf(plugin, tool), plugin);
  }

  get names(): string[] {
    return [...this.#tools.keys()].map(({ name }) => name);
  }

  find(name: string): Tool | undefined {
    return this.#tools.keys().find((tool) => tool.name === name);
  }

  async tools(): Promise<Tool[]> {
    const faults = await Promise.all(this.plugins.map((plugin) => this.faultOf(plugin)));
    return [...this.#tools].flatMap(([tool, plugin]) => (faults[this.plugins.indexOf(plugin)] ? [] : [tool]));
  }

  warm(): void {
    this.#first ??= Promise.all(this.plugins.map((plugin) => this.faultOf(plugin)));
  }

  /** So that even a short run names a plugin that fails. */
  async close(): Promise<void> {
    this.warm();
    await this.#first;
  }

  /** Why it must not run now, if it must not. Each use asks again, as files and trust change in a long session. */
  async faultOf(plugin: Plugin): Promise<string | undefined> {
    const { config, warn } = this.#around;
    try {
      await (await import("./trust/verify.ts")).checkPlugin(plugin, config);
      this.#passed.add(plugin);
      return undefined;
    } catch (error) {
      const fault = `The plugin ${plugin.name} is not loaded. ${messageOf(error)}`;
      warn(fault);
      return fault;
    }
  }

  hasPassed(plugin: Plugin): boolean {
    return this.#passed.has(plugin);
  }

  async #verify(plugin: Plugin): Promise<void> {
    const fault = await this.faultOf(plugin);
    if (fault) throw new Error(fault);
  }

  #toolOf(plugin: Plugin, tool: PluginTool): Tool {
    const { name, description, parameters = { type: "object", properties: {} } } = tool;
    return checkedTool({ name, description, parameters }, async (args) => {
      await this.#verify(plugin);
      const { access, start } = isWasm(tool.command)
        ? (await import("./wasm/launch.ts")).wasmTool(this.#around, plugin, tool)
        : this.#script(plugin, tool, args);
      const seconds = tool.timeout_seconds ?? TOOL_SECONDS;
      return {
        access,
        run: async ({ signal }) => {
          // Earlier calls and an approval may have come between.
          await this.#verify(plugin);
          return outputOf(
            await start({ pluginFolder: plugin.folder, payload: ["CJH_TOOL_ARGS", args], seconds, signal }),
          );
        },
      };
    });
  }

  #script(plugin: Plugin, tool: PluginTool, args: JsonObject): Program {
    return {
      access: foreignAccess(this.#around.place, args, tool.is_read_only, `the plugin ${plugin.name}`),
      start: (run) => runProgram(this.#around, { ...run, command: commandFor(scriptIn(plugin, tool.command)) }),
    };
  }
}

function outputOf({ stdout, stderr, code, failure }: Ending): ToolOutput {
  if (code === 0 && !failure) return { content: stdout };
  const content = [stdout, stderr]
    .map((text) => text.trimEnd())
    .filter(Boolean)
    .join("\n");
  return { content, footer: failure ? `[It ${failure}]` : `[exit ${code}]`, isError: true };
}
