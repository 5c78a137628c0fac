import { isatty } from "node:tty";
import { version } from "../../../package.json";
import { configFolder } from "../../config/folder.ts";
import { asCjhError } from "../../core/errors.ts";
import { type Invocation, modeAsked, readArguments } from "./arguments.ts";
import { exitCodeOf, Report, unbegun } from "./report.ts";
import { printable, stdout } from "./terminal.ts";

/** Does what the command line says, and resolves to the exit code. */
export async function run(args: string[]): Promise<number> {
  try {
    return await dispatch(readArguments(args));
  } catch (error) {
    const result = unbegun(asCjhError(error));
    new Report(modeAsked(args)).finish(result);
    return exitCodeOf(result);
  }
}

/** Each branch loads only its own code. */
async function dispatch(invocation: Invocation): Promise<number> {
  const { flags, mode, launch } = invocation;
  if (flags.help) stdout.write((await import("./help.ts")).HELP);
  else if (flags.version) stdout.line(`cjh ${version}`);
  else if (flags.list) {
    const { sessionList } = await import("../../live/session-list.ts");
    stdout.line(printable(await sessionList(configFolder(launch.env))));
  } else if (flags.cli || (!mode && stdout.isTerminal && isatty(0)))
    return (await import("./chat.ts")).chat(invocation);
  else return (await import("./one-turn.ts")).oneTurn(invocation, mode ?? "text");
  return 0;
}
