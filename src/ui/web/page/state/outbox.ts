import type { ClientMessage } from "../../../../live/hub/messages.ts";
import type { Socket } from "../link/socket.ts";
import { type DraftFile, giveBack } from "./draft.ts";
import { redraw } from "./redraw.ts";
import { session } from "./session.ts";
import { Stranded } from "./stranded.ts";

export interface Letter {
  type: "chat" | "steer" | "command";
  text: string;
  files: DraftFile[];
  /** A command from a button that sets plan mode or the model. Sending it twice does no harm, and it was never a draft. */
  isSetting?: boolean;
  /** Where it was last sent, and how many like it that session had by then. */
  sent?: { to: string; alike: number };
}

/** What the user has sent and the server has yet to take. None is lost with the link, and none arrives twice. */
export class Outbox {
  letters: Letter[] = [];
  readonly stranded = new Stranded();
  /** How many there have been. */
  count = 0;
  /** One goes at a time, so that a failure is known to be this one's. */
  #inFlight: Letter | undefined;
  readonly #socket: Socket;
  readonly #isReady: () => boolean;

  constructor(socket: Socket, isReady: () => boolean) {
    this.#socket = socket;
    this.#isReady = isReady;
  }

  /** Less one that the session shows already: its acknowledgement may come later. */
  get unseen(): Letter[] {
    return this.letters.filter((letter) => !hasArrived(letter));
  }

  add(letter: Letter): void {
    this.letters.push(letter);
    this.count++;
    this.flush();
  }

  flush(): void {
    redraw();
    const [letter] = this.letters;
    if (!letter || this.#inFlight || !this.#isReady()) return;
    if (!maySend(letter)) this.takeBack(letter);
    else if (hasArrived(letter)) this.#remove(letter);
    else {
      letter.sent = { to: session.id, alike: session.countAlike(letter.text) };
      this.#inFlight = letter;
      this.#socket.send(messageOf(letter), () => this.#remove(letter));
    }
  }

  /** The messages after a command may rely on it, as on `/plan`, so they go back to the draft with it. */
  takeBack(letter: Letter): void {
    const later = letter.type === "command" ? this.letters.splice(this.letters.indexOf(letter) + 1) : [];
    this.#remove(letter);
    giveBackAll([letter, ...later]);
  }

  /** They were meant for the session that is being left. */
  takeBackUnsent(): void {
    const unsent = this.letters.filter((letter) => letter !== this.#inFlight);
    this.letters = this.letters.filter((letter) => letter === this.#inFlight);
    giveBackAll(unsent);
  }

  /** `action` is empty where the server could not read the message. */
  failed(action: string): void {
    if (this.#inFlight && [this.#inFlight.type, ""].includes(action)) this.takeBack(this.#inFlight);
  }

  dropped(): void {
    if (this.#isReady()) this.stranded.note(this.#inFlight);
    this.#inFlight = undefined;
  }

  #remove(letter: Letter): void {
    this.stranded.taken(letter);
    if (this.#inFlight === letter) this.#inFlight = undefined;
    this.letters = this.letters.filter((each) => each !== letter);
    this.flush();
  }
}

/** A letter that was `sent` before was on its way when the link broke. */
function maySend({ sent, type, isSetting }: Letter): boolean {
  if (!sent) return true;
  // An empty session that the setting never reached was not stored, and another has taken its place.
  if (isSetting) return sent.to === session.id || session.said.length === 0;
  // The session shows whether a message arrived, but not whether a command did.
  return type !== "command" && sent.to === session.id;
}

function giveBackAll(letters: Letter[]): void {
  for (const { text, files, isSetting } of letters.toReversed()) if (!isSetting) giveBack(text, files);
}

function hasArrived({ sent, text }: Letter): boolean {
  return sent?.to === session.id && session.countAlike(text) > sent.alike;
}

function messageOf({ type, text, files }: Letter): ClientMessage {
  if (type === "command") return { type, line: text, menu: true };
  if (type === "steer") return { type, message: text };
  return {
    type,
    message: text,
    files: files.map(({ name, url }) => ({ name, data: /,([^,]*)$/.exec(url)?.[1] ?? "" })),
  };
}
