import { CjhError } from "#cjh-core";
import { asCjhError } from "#cjh-core/toolkit";
import { asSent, attachedBytes, type Sent } from "../attached-files.ts";
import { lacksModel } from "../first-run.ts";
import type { Confirmation } from "../front-end.ts";
import { parseInput } from "../input-syntax.ts";
import type { FrontEnd } from "../session-controller.ts";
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
  /** What a `confirm` message would carry out. */
  #confirmation: Confirmation | undefined;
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
        if (this.#room?.controller.folderQuestion) this.#room.refresh();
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
    this.#confirmation = undefined;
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
      this.#move(
        await hub.open(stored || { choice: this.#room?.controller.choices.forNewSession ?? hub.launch.choice }),
      );
      return { result: {} };
    }
    const room = await this.#entered();
    const { controller } = room;
    const sender = room.senderFor(this);
    switch (message.type) {
      case "chat": {
        const { message: typed, files = [] } = message;
        if (!typed.trim() && files.length === 0) throw new CjhError("usage", "In chat, message is empty.");
        controller.send({ typed, files, attached: await attachedBytes(files), sender }, "next turn");
        return {};
      }
      case "steer":
        controller.send({ typed: message.message, files: [], sender }, "next round");
        return {};
      case "take_back": {
        const taken = controller.takeBack(message.message, message.index);
        return { result: message.discard ? {} : givenBack([taken]) };
      }
      case "cancel":
      case "abort":
        return { result: givenBack(controller.cancel("all")) };
      case "approval_response": {
        const { request_id, allow, always, message: words } = message;
        if (
          !controller.answerApproval(request_id, {
            allow,
            always,
            message: words ? `The user said no: ${words}` : undefined,
          })
        )
          throw new CjhError("usage", "That question no longer waits, or is another session's.");
        return { result: {} };
      }
      case "load_model":
        return { result: controller.state.isLoadingModel ? {} : controller.loadModel().then(() => ({})) };
      case "confirm":
        return { result: await this.#confirm(message.leave_out) };
      case "compact":
        return { result: this.#command(room, "/compact") };
      case "switch_model":
        return { result: await this.#command(room, `/model ${message.model}`) };
      case "command": {
        const result = this.#command(room, message.line, message.menu);
        const input = parseInput(message.line);
        const isSlow = input.kind === "shell" || (input.kind === "command" && input.name === "compact");
        return { result: isSlow ? result : await result };
      }
    }
  }

  /** Collects what the controller shows for a command into that command's acknowledgement. */
  async #command(room: Room, line: string, wantsMenu = false): Promise<Result> {
    const result: Result = {};
    let confirmation: Confirmation | undefined;
    const frontEnd: FrontEnd = {
      sender: room.senderFor(this),
      allowsShell: true,
      showText: (text) => Object.assign(result, { text }),
      showMenu: wantsMenu ? (menu) => void Object.assign(result, { menu }) : undefined,
      confirm: (asked) => {
        confirmation = asked;
        Object.assign(result, { text: asked.text, confirm: true, checklist: asked.checklist });
      },
      beforeAnnouncement: (text) => Object.assign(result, { text, announced: true }),
      toggleTasks: (text) => Object.assign(result, { text, panel: "tasks" }),
      openSession: async (changes) => (await this.#hub.openFrom(room, changes)).controller,
      enterSession: (next, draft) => {
        if (next !== this.#room?.controller) this.#move(this.#hub.find(next.id) ?? room);
        if (draft?.text) Object.assign(result, givenBack([asSent(draft.text, draft.files)]));
      },
    };
    // A page sends whatever starts with a slash, since only the server can tell `/tmp is full` from a command.
    const isTyped = parseInput(line).kind === "shell" || (wantsMenu && /^\s*[/／]/.test(line));
    const { controller } = room;
    const handled = isTyped
      ? controller.submit(line, frontEnd).handled
      : controller.runCommand(line.trim().replace(/^[/／]?/, "/"), frontEnd);
    await handled;
    if (!result.menu) this.#confirmation = confirmation;
    return result;
  }

  async #confirm(leftOut?: number[]): Promise<Result> {
    const confirmation = this.#confirmation;
    if (!confirmation) throw new CjhError("usage", "Nothing waits to be confirmed.");
    // A confirmation that is refused because a turn is running can be sent again.
    if (!this.#room?.controller.state.isBusy) this.#confirmation = undefined;
    return { text: await confirmation.accept(leftOut), announced: true };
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
    room.controller.restoreUnsent(this);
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
