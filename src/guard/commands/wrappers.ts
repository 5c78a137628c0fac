import { argTextsOf, programOf, type SimpleCommand, type Word } from "./words.ts";

/** The commands that a wrapper such as `sudo`, `xargs` or `bash -c` runs. */
interface WrappedCommands {
  commands?: Word[][];
  script?: string;
  assigned?: string[];
  /** Whether the wrapper may also run something that could not be determined. */
  unknown?: boolean;
}

/**
 * For each wrapper: its flags without a value, its flags with a value, and the number of operands before the command.
 */
const WRAPPERS = new Map<string, [alone: RegExp, valued?: RegExp, operands?: number]>([
  ["builtin", [/^--$/]],
  ["busybox", [/^--$/]],
  ["command", [/^-p$/]],
  ["doas", [/^-n$/, /^-u$/]],
  ["env", [/^(-i?|--ignore-environment|--unset=.*)$/, /^-u$/]],
  ["exec", [/^-[cl]+$/, /^-a$/]],
  ["flock", [/^-[nsx]$/, /^-w$/, 1]],
  ["ionice", [/^-[cn]\d$/, /^-[cn]$/]],
  ["nice", [/^-n?-?\d+$/, /^-n$/]],
  ["nohup", [/^--$/]],
  ["setsid", [/^-[fw]+$/]],
  ["stdbuf", [/^-[ioe]\w+$/, /^-[ioe]$/]],
  ["sudo", [/^-[nEH]+$/, /^-[ug]$/]],
  ["time", [/^-[pv]$/, /^-f$/]],
  ["timeout", [/^(--(foreground|preserve-status|\w[\w-]*=.*)|-[sk]\w+)$/, /^-[sk]$/, 1]],
  ["xargs", [/^(-[0rt]+|-[InPLd].+|--null|--no-run-if-empty)$/, /^-[InPLd]$/]],
]);

export const isShell = (program: string): boolean => /^(ba|da|z|k)?sh$/.test(program);

export function unwrapCommand(part: SimpleCommand): WrappedCommands {
  const program = programOf(part);
  const words = part.words.slice(1);
  const args = argTextsOf(part);
  const unknown = words.some(({ kind }) => kind !== "exact");
  if (program === "eval" || program === "watch") return { script: args.join(" "), unknown };
  if (program === "trap") return { script: args.find((arg) => !arg.startsWith("-")), unknown };
  if (program === "alias")
    return { script: args.map((arg) => arg.replace(/^[^=]*=?["']?|["']$/g, "")).join("\n"), unknown: true };
  if (isShell(program)) {
    const at = args.findIndex((arg) => /^-[a-z]*c[a-z]*$/.test(arg));
    const script = at < 0 ? part.input : args.slice(at + 1).find((arg) => !arg.startsWith("-"));
    return { script, unknown: unknown || at !== 0 || script !== args[1] };
  }
  if (program === "git" && args[0] === "submodule" && args.includes("foreach")) {
    return {
      script: args
        .slice(args.indexOf("foreach") + 1)
        .join(" ")
        .replace(/^(--\w+ )+/, ""),
      unknown,
    };
  }
  if (program === "find") return { commands: executedBy(words), unknown };
  if (/^(source|\.|let|declare|typeset|read|unset|mapfile|readarray)$/.test(program)) return { unknown: true };
  if (/^(printf|test|\[)$/.test(program))
    return {
      unknown:
        program === "printf" ? words[0]?.kind !== "exact" || args[0]?.startsWith("-v") : unknown || args.includes("-v"),
    };
  return program === "command" && /^-[vV]$/.test(args[0] ?? "") ? {} : unwrapArguments(program, words);
}

function unwrapArguments(program: string, words: Word[]): WrappedCommands {
  const [alone, valued, operands = 0] = WRAPPERS.get(program) ?? [];
  if (!alone) return {};
  const assigned: string[] = [];
  let at = 0;
  let unknown = false;
  for (let text = words[0]?.text ?? ""; /^(-|\w+=)/.test(text); text = words[++at]?.text ?? "") {
    if (valued?.test(text)) at++;
    else if (!text.startsWith("-")) assigned.push(text.replace(/=.*/s, ""));
    else unknown ||= text !== "--" && !alone.test(text);
  }
  const rest = words.slice(at + operands);
  unknown ||= words.slice(0, at + operands).some(({ kind }) => kind !== "exact");
  const fed: Word[] = program === "xargs" && rest.length > 0 ? [{ text: "$input", kind: "unknown" }] : [];
  // After a flag that is not known here, the command may start at any of the next words.
  return { commands: (unknown ? [0, 1, 2] : [0]).map((skip) => [...rest.slice(skip), ...fed]), assigned, unknown };
}

function executedBy(words: Word[]): Word[][] {
  return words.flatMap(({ text }, at) => {
    if (!/^-(exec|ok)(dir)?$/.test(text)) return [];
    const end = words.findIndex((word, index) => index > at && /^[;+]$/.test(word.text));
    const command = words.slice(at + 1, end < 0 ? undefined : end);
    return [command.map((word): Word => (word.text.includes("{}") ? { text: "$found", kind: "unknown" } : word))];
  });
}
