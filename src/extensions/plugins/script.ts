import { readFileSync } from "node:fs";
import { extname } from "node:path";
import { messageOf, onAbort, wellFormed } from "#cjh-core/toolkit";
import { interpreterNamed } from "../../platform/interpreters.ts";
import { APART, treeOf } from "../../platform/process-tree.ts";
import type { ExtensionContext } from "../source.ts";

/** Linux refuses a longer variable. */
const MAX_VARIABLE_BYTES = 128 * 1024 - 64;
const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;
/** For what it left in the background, which may hold its pipes open. */
const DRAIN_MS = 100;
const INTERPRETERS: Record<string, string> = {
  ".py": "python3",
  ".js": "node",
  ".mjs": "node",
  ".cjs": "node",
  ".rb": "ruby",
};

export interface ScriptOptions {
  /** The program and its arguments. */
  command: string[];
  pluginFolder: string;
  /** Goes into the variable of that name, where it fits, and to stdin. */
  payload: [variable: string, value: object];
  seconds: number;
  signal?: AbortSignal;
}

export interface ScriptResult {
  stdout: string;
  stderr: string;
  code: number;
  /** Why it did not end by itself. */
  failure?: string;
}

/** By its `#!` line or its extension, since a script loses its mode in an archive, and gains CRLF in an editor. */
export function scriptCommand(path: string): string[] {
  const bytes = readFileSync(path);
  if (bytes.subarray(0, 512).includes(0)) return [path];
  const text = new TextDecoder().decode(bytes);
  const shebang = /^#!\s*(?:\S*\/env\s+(?:-S\s+)?)?(\S.*)/.exec(text)?.[1]?.trim().split(/\s+/);
  const [program = "bash", ...options] = shebang ?? [INTERPRETERS[extname(path).toLowerCase()] ?? "bash"];
  const interpreter = [interpreterNamed(program), ...options];
  // Other languages read such a file as it is.
  const needsNormalizing = /(^|\/)(ba|da|z)?sh$/.test(program) && (text.includes("\r\n") || bytes[0] === 0xef);
  return needsNormalizing ? [...interpreter, "-c", text.replaceAll("\r\n", "\n"), path] : [...interpreter, path];
}

/** Runs it in the working folder, and ends all that it started. Rejects only with the signal's reason. */
export async function runScript(
  { place, env, sessionId }: ExtensionContext,
  run: ScriptOptions,
): Promise<ScriptResult> {
  const {
    command,
    pluginFolder,
    payload: [variable, value],
    seconds,
    signal,
  } = run;
  const json = wellFormed(JSON.stringify(value));
  const pluginEnv = {
    CJH_PLUGIN_DIR: pluginFolder,
    CJH_SESSION_ID: sessionId,
    [variable]: Buffer.byteLength(json) < MAX_VARIABLE_BYTES ? json : "",
  };
  signal?.throwIfAborted();
  let child: Bun.Subprocess<Blob, "pipe", "pipe">;
  try {
    // A cache of Python's in the folder would break the plugin's checksum.
    const all = { ...env, PYTHONDONTWRITEBYTECODE: "1", ...pluginEnv };
    child = Bun.spawn(command, { cwd: place.cwd, env: all, stdio: [new Blob([json]), "pipe", "pipe"], ...APART });
  } catch (error) {
    return { stdout: "", stderr: "", code: 127, failure: `could not start: ${messageOf(error)}` };
  }
  const tree = treeOf(child);
  let failure: string | undefined;
  const stop = (why?: string): void => {
    failure ??= why;
    tree.end("SIGKILL");
  };
  const timer = setTimeout(stop, seconds * 1000, `ran past its limit of ${seconds} s`);
  const stopListening = signal && onAbort(signal, () => stop());
  const chunks: [Uint8Array[], Uint8Array[]] = [[], []];
  let bytes = 0;
  const reading = [child.stdout, child.stderr].map(async (stream, at) => {
    for await (const chunk of stream) {
      bytes += chunk.length;
      if (bytes > MAX_OUTPUT_BYTES) return stop("printed over 16 MB");
      chunks[at]?.push(chunk);
    }
  });
  const code = await child.exited;
  clearTimeout(timer);
  stopListening?.();
  await Promise.race([Promise.all(reading), Bun.sleep(DRAIN_MS)]);
  stop();
  signal?.throwIfAborted();
  const [stdout = "", stderr = ""] = chunks.map((each) => Buffer.concat(each).toString());
  return { stdout, stderr, code, failure };
}
