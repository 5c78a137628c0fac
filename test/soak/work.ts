// What the scripted model asks for.
import type { Dice } from "./dice.ts";
import type { Effect, Files } from "./files.ts";

export interface Call {
  name: string;
  args: object;
  effect?: Effect;
}

const SOURCES = ["源 码/甲.txt", "源 码/乙 b.txt", "notes one.txt", "深/一 层/丙.txt"];
/** Writing this takes long enough for a kill to land in it. */
const LARGE = "大 文件.txt";
const LOG = "日志 log.txt";
const MADE = ["新/one 一.txt", "新/two 二.txt", "three 三.txt"];

const body = (stamp: string, lines: number): string =>
  `version <${stamp}>\n${Array.from({ length: lines }, (_, at) => `${at} 行 of ${stamp}, and some words\n`).join("")}`;

export const firstFiles = (): Record<string, string> => ({
  ...Object.fromEntries(SOURCES.map((path) => [path, body("first", 60)])),
  [LARGE]: body("first", 20_000),
  [LOG]: "",
});

const bash = (command: string, more = {}): Call => ({ name: "bash", args: { command, ...more } });
const read = (path: string): Call => ({ name: "read_file", args: { path } });

type Step = (stamp: string, files: Files, dice: Dice) => Call[];

function edit(path: string, stamp: string, files: Files): Call[] {
  const text = files.textOf(path) ?? "";
  const [old_string, new_string] = [text.slice(0, text.indexOf("\n")), `version <${stamp}>`];
  const effect = { path, after: text.replace(old_string, new_string) };
  return [{ name: "edit", args: { path, old_string, new_string }, effect }];
}

function write(path: string, content: string): Call {
  return { name: "write_file", args: { path, content }, effect: { path, after: content } };
}

const STEPS: Step[] = [
  (_, __, dice) => [read(dice.pick(SOURCES))],
  (_, __, dice) => [{ name: "grep", args: { pattern: `^${dice.below(60)} 行` } }],
  (stamp, files, dice) => edit(dice.pick(SOURCES), stamp, files),
  (stamp, files, dice) => edit(dice.pick([LARGE, ...SOURCES]), stamp, files),
  (stamp, _, dice) => {
    const path = dice.pick(SOURCES);
    return [read(path), write(path, body(stamp, 20 + dice.below(80)))];
  },
  (stamp, files, dice) => {
    const path = dice.pick(MADE);
    if (files.textOf(path) === undefined) return [write(path, body(stamp, dice.below(300)))];
    return [{ ...bash(`rm '${path}'`), effect: { path, after: undefined } }];
  },
  (stamp, files, dice) => {
    const [path, content] = [dice.pick(SOURCES), `附 ${stamp}\n`];
    return [{ name: "append_file", args: { path, content }, effect: { path, after: files.textOf(path) + content } }];
  },
  (stamp, files, dice) => {
    const command = `sleep 0.0${dice.below(3)}; echo ${stamp} >> '${LOG}'; sleep 0.0${dice.below(3)}`;
    return [{ ...bash(command), effect: { path: LOG, after: `${files.textOf(LOG)}${stamp}\n` } }];
  },
  (_, __, dice) => [bash(`seq ${dice.below(5000)}`)],
  // The last is the hardest to find again: it leaves its process group, and ignores SIGTERM.
  (_, __, dice) => [
    dice.pick([
      bash("while sleep 0.5; do echo tick; done", { background: true }),
      bash("sleep 3 &"),
      bash("setsid bash -c 'trap \"\" TERM; sleep 600' & wait", { background: true }),
    ]),
  ],
];

/** One to three steps, no two of which change one file. `jobs` are running, and the oldest of many is ended. */
export function callsFor(reply: number, files: Files, dice: Dice, jobs: string[]): Call[] {
  const calls: Call[] = jobs.length > 3 ? [{ name: "job", args: { id: jobs[0], kill: true } }] : [];
  for (let step = dice.pick([1, 1, 2, 3]); step > 0; step--) {
    const more = dice.pick(STEPS)(`r${reply}s${step}`, files, dice);
    const path = more.at(-1)?.effect?.path;
    if (!path || !calls.some(({ effect }) => effect?.path === path)) calls.push(...more);
  }
  return calls;
}
