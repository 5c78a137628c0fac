import { CjhError } from "#cjh-core";
import { attempt, hostOf, listModels } from "#cjh-core/toolkit";
import { chosenByVariables, connectionFor } from "../../config/connection.ts";
import { cleanKey, keyVariable, vendorKey, vendorVariable } from "../../config/keys.ts";
import { LOCAL, layered, PROVIDERS, presetOf } from "../../config/layers.ts";
import type { Config } from "../../config/load.ts";
import { saveKey } from "../../config/save.ts";
import type { Choice } from "../../config/schema.ts";
import type { Agent } from "../../harness/agent.ts";
import { sibling } from "../../harness/models.ts";
import { createHost } from "../../platform/host.ts";
import type { LiveSession } from "../live-session.ts";
import type { Menu, MenuItem } from "./menu.ts";

export function inUse({ config, choice, session }: Agent): string {
  const { name, describe } = session.options.model;
  if (name === "mock") return "The offline demo is answering.";
  if (describe) return `Using ${name}, ${describe()}.`;
  const { preset, baseUrl } = connectionFor(config, choice);
  return `Using ${name}, from ${preset.name} at ${hostOf(baseUrl)}.`;
}

/** A local model may be loading, and would make the change wait. */
async function use(live: LiveSession, choice: Choice): Promise<void> {
  const { preset, model } = connectionFor(live.agent.config, choice);
  if (preset === LOCAL) await (await import("../../local/supply/gguf.ts")).checkModel(model);
  live.cancel();
  return live.agent.use(choice);
}

/** `/model [name]` */
export async function switchModel(live: LiveSession, name: string): Promise<string> {
  const { agent } = live;
  if (name) await use(live, sibling(agent.config, agent.choice, name));
  const named = Object.keys(agent.config.settings.models ?? {}).join(", ");
  return name
    ? inUse(agent)
    : `${inUse(agent)} /model NAME takes any that cjh models lists${named && `, or ${named}`}.`;
}

/** The named models, and those that the provider offers. Where none is set up, there is no current one. */
export async function modelNames(
  config: Config,
  choice: Choice,
  isMock = false,
): Promise<{ current?: string; models: string[] }> {
  const { shelved } = await import("../../local/supply/shelf.ts");
  const named = Object.keys(config.settings.models ?? {});
  const connection = isMock ? undefined : attempt(() => connectionFor(config, choice));
  if (!connection) return { models: named };
  const offered =
    connection.preset === LOCAL
      ? shelved(config.folder).flatMap(({ name, isWhole }) => (isWhole ? name : []))
      : (
          await listModels(
            createHost(() => {}),
            connection,
          ).catch(() => [])
        ).map(({ id }) => id);
  const current = connection.model || offered[0];
  return { current, models: [...new Set([...named, ...(current ? [current] : []), ...offered])] };
}

export async function modelMenu({ config, choice, session }: Agent): Promise<Menu> {
  const { current, models } = await modelNames(config, choice, session.options.model.name === "mock");
  const items = models.map((label) => ({ label, line: `/model ${label}`, current: label === current }));
  return {
    title: "Model",
    items: [...items, { label: "Another…", line: "/model", ask: { what: "The model's name" } }],
  };
}

export function providerMenu({ config }: Agent): Menu {
  const items = PROVIDERS.map((preset): MenuItem => {
    const item = { label: preset.name, line: `/provider ${preset.name}` };
    if (preset.needsKey === false || vendorKey(config, preset)) return { ...item, detail: preset.model };
    return { ...item, detail: "asks for a key", ask: { what: `Your key for ${preset.name}`, secret: true } };
  });
  return { title: "Provider", items: [...items, { label: "default", line: "/provider default", detail: "as set up" }] };
}

/** `/provider [name] [key]` */
export async function switchProvider(live: LiveSession, argument: string): Promise<string> {
  const { agent } = live;
  const [name = "", typed, ...more] = argument.split(/\s+/);
  const { config } = agent;
  const preset = PROVIDERS.find((each) => [each.name, ...(each.aliases ?? [])].includes(name.toLowerCase()));
  const usage = `/provider NAME [KEY] takes ${PROVIDERS.map((each) => each.name).join(", ")}, or default.`;
  if (!name) return `${inUse(agent)} ${usage}`;
  if (/^(compatible|default)$/i.test(name) && !typed) return use(live, {}).then(() => inUse(agent));
  // What was typed is not repeated, since it may be a key.
  if (!preset || more.length > 0 || (preset === LOCAL && typed)) throw new CjhError("usage", usage);
  if (preset === LOCAL) return use(live, { provider: LOCAL.name }).then(() => inUse(agent));
  const api_key = typed && cleanKey(typed);
  if (api_key) {
    agent.redactor.add([api_key]);
    await saveKey(config, keyVariable(preset).toLowerCase(), api_key);
  }
  const general = layered<Choice>(config.settings, chosenByVariables(config));
  const ownUrl = vendorVariable(config, preset, "BASE_URL");
  const hasOwn = Boolean(ownUrl ?? vendorKey(config, preset)) || preset.needsKey === false;
  // A gateway that belongs to no provider goes on serving one of which nothing else is known.
  const staysAtGeneral = presetOf(general) === preset || (!hasOwn && general.base_url && !presetOf(general));
  if (!staysAtGeneral && !hasOwn)
    throw new CjhError("usage", `There is no key for ${preset.name}. Give one: /provider ${preset.name} KEY`);
  await use(live, {
    provider: preset.name,
    api_key,
    base_url: staysAtGeneral ? undefined : (ownUrl ?? preset.baseUrl),
  });
  return inUse(agent) + (api_key ? " The key is saved in auth.json." : "");
}
