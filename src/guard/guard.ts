// The guard decides whether a tool call may run. This file is the permission check that every call passes. It allows
// the call, asks the user for approval, or denies it, using only the access that the call declares.
//
// `policy.ts` checks paths and hosts, `commands/` analyses shell commands, `sandbox/` limits what a running command can
// do, and `redact.ts` and `secrets/` keep secrets out of results.

import type { Access, Action, Middleware, Question, ToolContext } from "#cjh-core";
import { messageOf } from "#cjh-core/toolkit";
import { readRecord, writeRecord } from "../config/project.ts";
import type { Capability } from "./capability.ts";
import { judgeCommand, type Reading, readCommand } from "./commands/judge.ts";
import { refusePlaceholders } from "./placeholders.ts";
import { judgeHosts, judgePaths } from "./policy.ts";
import type { Sandbox, Terms } from "./sandbox/sandbox.ts";
import type { Territory } from "./territory.ts";
import { type Concern, Denial } from "./verdict.ts";

export interface Answer {
  allow: boolean;
  /** Whether to save the approval for this project. */
  always?: boolean;
  /** With a refusal, the text to pass on to the model. */
  message?: string;
}

export type Approver = (question: Question, signal: AbortSignal) => Promise<Answer>;

export interface Post {
  territory: Territory;
  capability: Capability;
  sandbox: Sandbox;
  /** Hosts that the user has configured. */
  hosts: readonly string[];
  planning(): boolean;
  shellFolder(): string;
  approve: Approver;
  warn(message: string): void;
}

type Request = Pick<Action, "tool" | "args" | "access" | "preview">;

/** Checks the permissions of every tool call, and asks the user for approval where it is needed. */
export class Guard {
  readonly #post: Post;
  /** The rules for hosts that the user allowed once. They last until cjh exits. */
  readonly #reached = new Set<string>();
  readonly #terms = new WeakMap<ToolContext, Terms>();
  /** Approvals are requested one at a time, because one answer may make the next request unnecessary. */
  #asking: Promise<unknown> = Promise.resolve();
  /**
   * Whether an earlier command defined a function or changed PATH, so that a command name may now run something else.
   */
  #altered = false;
  #last: Reading | undefined;

  constructor(post: Post) {
    this.#post = post;
  }

  readonly middleware: Middleware = async (action, context, next) => {
    await this.permit(action, context);
    return next();
  };

  /** Resolves if the call is allowed or approved, and throws otherwise. */
  async permit(request: Request, context: ToolContext): Promise<void> {
    const { territory, capability, hosts, planning } = this.#post;
    const { tool, access } = request;
    if (!capability.allowsTool(tool))
      throw new Denial(`the tool ${tool} is not allowed here (by capability.tools, or a sub-agent's role)`);
    if (planning() && (access.writes?.length || access.lasting)) throw new Denial("plan mode allows no change");
    const reading = access.command === undefined ? undefined : this.#read(access.command);
    refusePlaceholders(request, reading, context);
    const entry = capability.approvalFor(tool, access, reading);
    const concerns = [
      ...judgePaths(access, territory, capability),
      ...judgeHosts(access, hosts, capability),
      ...(reading ? await this.#judge(reading, access, context) : []),
      ...(access.unbounded
        ? [{ reason: access.unbounded, rules: [`use: ${tool}${access.scope ? ` to ${access.scope}` : ""}`] }]
        : []),
      ...(access.asks ? [{ reason: access.asks }] : []),
      ...(entry ? [{ reason: `the settings ask for approval of ${entry}` }] : []),
    ];
    if (concerns.length === 0) return;
    await context.confirmed;
    const asked = this.#asking.then(() => this.#ask(request, concerns, context));
    this.#asking = asked.catch(() => {});
    await asked;
  }

  /** Returns the analysis of a command, reusing the one from its permission check if that was the latest. */
  readingOf(command: string): Reading {
    return this.#last?.source === command ? this.#last : this.#read(command);
  }

  /** Whether a permitted command is certain to change nothing. */
  onlyReads(command: string): boolean {
    return !this.#altered && this.readingOf(command).onlyReads;
  }

  /** Returns what the sandbox must allow for a command that has passed the permission check. */
  termsOf(context: ToolContext): Terms {
    const terms = this.#terms.get(context);
    if (!terms) throw new Error("The command has not passed the guard.");
    return terms;
  }

  #read(command: string): Reading {
    this.#last = readCommand(command, this.#post.shellFolder(), this.#post.territory.place.root);
    return this.#last;
  }

  async #judge(reading: Reading, { beyond }: Access, context: ToolContext): Promise<Concern[]> {
    const { territory, capability, sandbox, planning } = this.#post;
    const hasSandbox = await sandbox.isAvailable();
    const plan = planning();
    if (plan && (beyond || !(hasSandbox || reading.onlyReads)))
      throw new Denial("plan mode allows no change, and this command could make one");
    const altered = this.#altered;
    this.#altered ||= reading.alters;
    const { concerns, lifts, opens } = judgeCommand(reading, {
      territory,
      capability,
      beyond,
      hasSandbox,
      altered,
      hasNetwork: sandbox.hasNetwork,
    });
    if (plan && lifts === "all") throw new Denial("plan mode allows no change");
    this.#terms.set(context, {
      beyond,
      plan,
      lifts: plan ? undefined : lifts,
      opens,
      altered,
      prints: reading.onlyReads,
      onlyReads: reading.onlyReads && !altered,
      named: reading.named,
      source: reading.source,
    });
    return concerns;
  }

  async #ask({ tool, args, preview }: Request, concerns: Concern[], context: ToolContext): Promise<void> {
    const { territory, approve, warn } = this.#post;
    const { configFolder, place } = territory;
    const record = readRecord(configFolder, place.original ?? place.root ?? place.cwd);
    const isGranted = (rule: string): boolean => record.always.includes(rule) || this.#reached.has(rule);
    const open = concerns.filter(({ rules }) => !rules?.length || !rules.every(isGranted));
    if (open.length === 0) return;
    const reason = [...new Set(open.map((concern) => concern.reason))].join(", and ");
    const rules = [...new Set(open.flatMap((concern) => concern.rules ?? []))].filter((rule) => !isGranted(rule));
    const always = open.every((concern) => concern.rules?.length) ? rules : undefined;
    const answer = await approve({ tool, args, reason, always, diff: await preview?.(context) }, context.signal);
    if (!answer.allow)
      throw new Error(`Not run: it needs approval, because ${reason}. ${answer.message ?? "The user said no."}`);
    for (const rule of rules) if (rule.startsWith("reach:")) this.#reached.add(rule);
    if (!answer.always || !always) return;
    try {
      const latest = readRecord(configFolder, record.folder);
      writeRecord(configFolder, { ...latest, always: [...latest.always, ...always] });
    } catch (error) {
      warn(`"Always" could not be saved, so this was allowed once: ${messageOf(error)}`);
    }
  }
}
