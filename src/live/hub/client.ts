import { CjhError } from "#cjh-core";
import { asCjhError } from "#cjh-core/toolkit";
import { asSent, attachedBytes, type Sent } from "../attached-files.ts";
import { commandIn, isSlashCommand } from "../commands/index.ts";
import type { Outcome } from "../commands/menu.ts";
import { lacksModel } from "../first-run.ts";
import type { Ack, Frame, Payload } from "./frames.ts";
import type { Hub } from "./hub.ts";
import type { ClientMessage } from "./messages.ts";
import type { Member, Room } from "./room.ts";

type Result = Omit<Ack, "type" | "action">;

interface Options {
  /** Whether it keeps its session open now. */
  holds?: () => boolean;
  /** It has an editor to which unsent messages can return. */
  hasDraft?: boolean;
}

/** One user's connection, on any channel. It is in one session at a time, and hears only that. */
export class Client implements Member {
  readonly send: (frame: Frame) => void;
  readonly holds: () => boolean;
  readonly #hub: Hub;
  readonly #hasDraft: boolean;
  #room: Room | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #onYes: Outcome["onYes"];
  /** What `#onYes` would do. */
  #asked: string | undefined;
  #isClosed = false;

  constructor(hub: Hub, send: (frame: Frame) => void, { holds = () => true, hasDraft = false }: Options = {}) {
    this.#hasDraft = hasDraft;
    this.#hub = hub;
    this.send = send;
    this.holds = holds;
  }

  get room(): Room | undefined {
    return this.#room;
  }

  /** Opens a new session without a word. If that fails, the first message says why. */
  begin(): void {
    this.#last = this.#entered().catch(() => {});
  }

  /** Messages take effect in order. This never rejects: a failure is an `error` frame. */
  handle(message: ClientMessage): Promise<void> {
    const { type: action } = message;
    const begun = this.#last.then(() => this.#start(message));
    this.#last = begun.catch(() => {});
    return begun
      .then(async ({ result }) => {
        const acknowledged = await result;
        if (acknowledged) this.#tell({ type: "ack", action, ...acknowledged });
      })
      .catch((error) => {
        // Nothing watches the folder, so a refused message is how the members learn that it is gone.
        if (this.#room?.live.folderQuestion) this.#room.refresh();
        this.fail(action, error);
      });
  }

  fail(action: string, error: unknown): void {
    const { message, code, retryable } = asCjhError(error);
    this.#tell({ type: "error", message, code: lacksModel(error) ? "no_model" : code, retryable, action });
  }

  restoreDraft(messages: Sent[]): boolean {
    if (this.#isClosed || !this.#hasDraft) return false;
    this.#tell({ type: "unsent", ...givenBack(messages) });
    return true;
  }

  /** Joins a room, and hears only what happens from now on. */
  enter(room: Room | undefined): void {
    const former = this.#room;
    this.#room = this.#isClosed ? undefined : room;
    this.#onYes = undefined;
    this.#room?.join(this);
    if (former !== this.#room) former?.leave(this);
  }

  evict(next: Room | undefined): void {
    if (next) this.#move(next);
    else {
      this.enter(undefined);
      this.#tell({ type: "history_messages", messages: [], rounds: [] });
    }
  }

  close(): void {
    this.#isClosed = true;
    this.enter(undefined);
  }

  /** Resolves once the next message may start. A slow command goes on after that, so that it can be cancelled. */
  async #start(message: ClientMessage): Promise<{ result?: Result | Promise<Result> }> {
    const hub = this.#hub;
    if (message.type === "ping") return { result: {} };
    if (message.type === "new_session" || message.type === "resume_session") {
      const stored = message.type === "resume_session" && { resume: message.session_id, fork: message.fork };
      this.#move(await hub.open(stored || { choice: this.#room?.live.agent.choiceForNewSession ?? hub.launch.choice }));
      return { result: {} };
    }
    const room = await this.#entered();
    const { live } = room;
    switch (message.type) {
      case "chat": {
        const { message: typed, files = [] } = message;
        if (!typed.trim() && files.length === 0) throw new CjhError("usage", "In chat, message is empty.");
        room.chat(typed, this, files, await attachedBytes(files));
        return {};
      }
      case "steer":
        room.steer(message.message, this);
        return {};
      case "cancel":
      case "abort":
        return { result: givenBack(room.cancel()) };
      case "approval_response": {
        const { request_id, allow, always, message: words } = message;
        if (
          !live.approvals.answer(request_id, {
            allow,
            always,
            message: words ? `The user said no: ${words}` : undefined,
          })
        )
          throw new CjhError("usage", "That question no longer waits, or is another session's.");
        return { result: {} };
      }
      case "load_model":
        return { result: live.isPreparing ? {} : room.during(live.prepare()).then(() => ({})) };
      case "confirm":
        return { result: await this.#confirm(room, message.leave_out) };
      case "compact":
        return { result: this.#command(room, "/compact") };
      case "switch_model":
        return { result: await this.#command(room, `/model ${message.model}`) };
      case "command": {
        const result = this.#command(room, message.line, message.menu);
        return { result: /^\s*([!！]|[/／]compact)/i.test(message.line) ? result : await result };
      }
    }
  }

  async #command(room: Room, line: string, wantsMenu = false): Promise<Result> {
    const { live } = room;
    const shell = /^\s*[!！]\s*(\S.*)/s.exec(line)?.[1];
    if (shell) return room.during(live.shell(shell)).then(() => ({}));
    // A page cannot tell `/tmp is full` from a command, since it does not know what is on this machine.
    if (wantsMenu && /^\s*[/／]/.test(line) && !isSlashCommand(line)) {
      room.steer(line, this);
      return {};
    }
    const { command, argument } = commandIn(live, line.trim().replace(/^[/／]?/, "/"));
    const menu = wantsMenu && !argument ? await command.menu?.(live) : undefined;
    if (menu) return { menu };
    const { text, next, draft, files, isNews, panel, quit, onYes, checklist, prompt } = await room.during(
      command.run(live, argument, async (changes) => (await this.#hub.openFrom(room, changes)).live),
    );
    if (next && next !== this.#room?.live) this.#move(this.#hub.find(next.id) ?? room);
    if (prompt) room.chat(prompt);
    this.#onYes = onYes;
    this.#asked = text;
    if (isNews && text) live.announce(text);
    return {
      text: quit ? "There is nothing to quit here. The session is saved, and /new starts another." : text,
      ...(draft && givenBack([asSent(draft, files)])),
      panel,
      confirm: onYes && true,
      checklist,
      announced: isNews || undefined,
    };
  }

  async #confirm({ live }: Room, leftOut?: number[]): Promise<Result> {
    const onYes = this.#onYes;
    if (!onYes) throw new CjhError("usage", "Nothing waits to be confirmed.");
    if (live.busy) throw new CjhError("busy", "A turn is running. Wait for it, or interrupt it.");
    this.#onYes = undefined;
    const text = await onYes(leftOut);
    live.announce(`${this.#asked}\n${text}`);
    return { text, announced: true };
  }

  async #entered(): Promise<Room> {
    const room = this.#room ?? (await this.#hub.open());
    if (room !== this.#room) this.enter(room);
    return room;
  }

  #move(room: Room): void {
    this.enter(room);
    if (this.#isClosed) return;
    room.catchUp(this);
    room.live.restoreUnsent(this);
  }

  #tell(payload: Payload): void {
    if (!this.#isClosed) this.send({ ...payload, session_id: this.#room?.id ?? "", seq: this.#room?.seq ?? 0 });
  }
}

function givenBack(unsent: Sent[]): Pick<Ack, "draft" | "files"> {
  const files = unsent.flatMap((each) => each.files);
  const draft = unsent.flatMap(({ typed }) => typed || []).join("\n");
  return { draft: draft || undefined, files: files.length > 0 ? files : undefined };
}
