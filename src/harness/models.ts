import { connectionFor } from "../config/connection.ts";
import type { Config } from "../config/load.ts";
import type { Choice } from "../config/schema.ts";
import { CjhError, messageOf } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import type { Model } from "../core/model.ts";
import { connect } from "../models/connect.ts";
import { type Connection, hostOf, isLoopback } from "../models/connection.ts";
import { withFallback } from "../models/fallback.ts";

/** With another model to go to, a failing one is not worth a long wait. */
const IMPATIENT = { maxRetries: 2, maxWaitMs: 10_000 };
const MAX_NAMED = 12;

/** The model that `choice` comes to, with its fallback. */
export async function modelFor(
  host: Host,
  config: Config,
  choice: Choice,
  warn: (text: string) => void,
): Promise<Model> {
  const connection = connectionFor(config, choice);
  connection.model ||= await soleModel(host, connection);
  const spare = secondModel(host, config, choice, "fallback_model", warn);
  if (!spare) return studied(host, connection);
  return withFallback(
    host,
    studied(host, { ...connection, ...IMPATIENT, maxRetries: connection.maxRetries ?? IMPATIENT.maxRetries }),
    spare,
  );
}

/** One that is wrongly set up is no reason to stop the first. */
export function secondModel(
  host: Host,
  config: Config,
  choice: Choice,
  setting: "fallback_model" | "summary_model",
  warn: (text: string) => void,
): Model | undefined {
  const name = config.settings[setting];
  try {
    return name ? studied(host, connectionFor(config, sibling(config, choice, name))) : undefined;
  } catch (error) {
    warn(`${setting} is not used: ${messageOf(error)}`);
    return undefined;
  }
}

/** Another model: a named one wherever it is, and else at the same provider. */
export function sibling({ settings }: Config, choice: Choice, model: string): Choice {
  const isNamed = (name = ""): boolean => Object.hasOwn(settings.models ?? {}, name);
  if (isNamed(model)) return { model };
  return { ...(isNamed(choice.model) ? settings.models?.[choice.model ?? ""] : choice), model };
}

/** Its window and prices are looked up when they begin to matter. */
function studied(host: Host, connection: Connection): Model {
  const model = connect(host, connection);
  const study = async (): Promise<void> => {
    const { baseUrl, protocol, preset } = connection;
    const { listModels } = await import("../models/listing.ts");
    const catalogued = async () =>
      (await import("../config/catalogue.ts")).catalogued(hostOf(baseUrl), connection.model);
    const isVendor = hostOf(preset.baseUrl) === hostOf(baseUrl) && !isLoopback(baseUrl);
    const known = isVendor ? await catalogued() : undefined;
    const list = known?.window ? [] : await listModels(host, connection, true).catch(() => []);
    const listed =
      list.find(({ id }) => id === connection.model || id === `${connection.model}:latest`) ??
      (list.length === 1 && protocol !== "ollama" ? list[0] : undefined);
    const window = listed?.window ?? (isLoopback(baseUrl) ? undefined : (known ?? (await catalogued())).window);
    const { facts } = model;
    facts.window =
      protocol === "ollama" ? Math.min(facts.window ?? Infinity, listed?.window ?? Infinity) : (facts.window ?? window);
    facts.prices ??= listed?.prices ?? known?.prices;
  };
  model.study = () => {
    model.study = undefined;
    study().catch((error) => host.log(`Nothing is known of ${connection.model}: ${messageOf(error)}`));
  };
  return model;
}

async function soleModel(host: Host, connection: Connection): Promise<string> {
  const { listModels } = await import("../models/listing.ts");
  const ask = `Say which model to use at ${hostOf(connection.baseUrl)}: set CJH_MODEL, or pass --model.`;
  const names = await listModels(host, connection).then(
    (list) => list.map(({ id }) => id),
    (error) => Promise.reject(new CjhError("usage", `${ask}\nIts list could not be read: ${messageOf(error)}`)),
  );
  if (names.length === 1 && names[0]) return names[0];
  throw new CjhError(
    "usage",
    `${ask} It offers ${names.slice(0, MAX_NAMED).join(", ") || "none"}${names.length > MAX_NAMED ? "; cjh models lists all" : ""}.`,
  );
}
