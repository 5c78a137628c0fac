import { type Attachment, CjhError, type TurnResult } from "#cjh-core";
import { asCjhError } from "#cjh-core/toolkit";
import { distrustOf } from "../../config/load.ts";
import { LiveSession } from "../../live/live-session.ts";
import { type Invocation, type Mode, usage } from "./arguments.ts";
import { pipedInput } from "./piped-input.ts";
import { exitCodeOf, Report, unbegun } from "./report.ts";
import { onStopSignal, stderr, stdout } from "./terminal.ts";

/** Runs one turn with nobody to ask, and resolves to the exit code. */
export async function oneTurn({ flags, words, launch }: Invocation, mode: Mode): Promise<number> {
  const report = new Report(mode);
  const watched = mode === "text" && stdout.isTerminal;
  const draw = watched ? (await import("./printer.ts")).printer(stdout, stderr) : undefined;
  const stopped = Promise.withResolvers<never>();
  let live: LiveSession | undefined;
  const stop = (): void => {
    if (live) live.cancel();
    else stopped.reject(new CjhError("cancelled", "Interrupted."));
  };
  onStopSignal(stop);

  const open = async (): Promise<[LiveSession, string, Attachment[]?]> => {
    const prompt = [words.join(" "), await pipedInput()].filter((part) => part.trim()).join("\n\n");
    if (!prompt) throw usage('There is no prompt. Give one, like: cjh -p "fix the failing test"');
    const attached =
      flags.file && (await (await import("../../live/attached-files.ts")).attachedFiles(flags.file, launch.cwd));
    const session = await LiveSession.open(
      { ...launch, worksHereIfMoved: launch.yes },
      {
        attended: false,
        onEvent(event) {
          if (!report.hear(event)) stop();
          if (draw) draw(event);
          else if (event.type === "status") stderr.status(event);
        },
      },
    );
    const distrust = distrustOf(session.agent.config);
    if (distrust) session.agent.session.emit({ type: "notice", text: distrust });
    const isCommand = /^[/／]/.test(prompt) && session.agent.extensions;
    const expanded = isCommand && (await (await import("../../live/commands/index.ts")).expansionOf(session, prompt));
    return [session, (expanded || prompt) + (attached?.text ?? ""), attached?.files];
  };
  let result: TurnResult;
  try {
    const [session, prompt, files] = await Promise.race([open(), stopped.promise]);
    live = session;
    report.sessionId = live.id;
    if (live.folderQuestion) {
      const advice =
        "Add --yes to work in the current folder this time, or resume it in a terminal to give it a new one.";
      throw usage(`This session's folder ${live.agent.place.cwd} is gone. ${advice}`);
    }
    result = await live.chat(prompt, files);
  } catch (error) {
    result = unbegun(asCjhError(error));
  }
  // First, so that whoever reads the result finds the session free and nothing running.
  await live?.close();
  report.finish(result, watched);
  return exitCodeOf(result);
}
