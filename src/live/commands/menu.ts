import type { Attachment } from "#cjh-core";
import type { LiveSession, Opener } from "../live-session.ts";

export interface SlashCommand {
  name: string;
  aliases?: string[];
  usage?: string;
  summary: string;
  /** It may be given while a turn runs. */
  anyTime?: boolean;
  /** A command that goes to another session passes `open` to `live.replace`. */
  run(live: LiveSession, argument: string, open?: Opener): Promise<Outcome>;
  menu?(live: LiveSession): Promise<Menu | undefined>;
}

/** What came of a command. */
export interface Outcome {
  text?: string;
  /** The session that the front end is in from now on. */
  next?: LiveSession;
  /** To be sent as the user's message. */
  prompt?: string;
  /** For the user to edit and send. */
  draft?: string;
  /** The images and PDFs that went with it. */
  files?: Attachment[];
  /** `text` tells of a change to the session, and so is for all who watch it. */
  isNews?: boolean;
  /** A front end that has a tasks panel shows or hides it, in place of `text`. */
  panel?: "tasks";
  quit?: boolean;
  /** A terminal serves its session on this address, or stops for `off`. */
  share?: string;
  /** To be run if the user agrees to what `text` says. `leftOut` holds indexes into the checklist's items. */
  onYes?: (leftOut?: readonly number[]) => Promise<string>;
  checklist?: Checklist;
}

/** A proposed action, split so that a front end can let the user leave out some of its items. */
export interface Checklist {
  heading: string;
  items: string[];
  /** What follows the items. */
  notes: string;
}

/** The choices of a command that was given no argument, for a front end that can show a picker. */
export interface Menu {
  title: string;
  items: MenuItem[];
  /** A command that takes whatever the user types into the picker as its argument. */
  typedLine?: string;
}

export interface MenuItem {
  label: string;
  detail?: string;
  /** The command line that picking it stands for. */
  line: string;
  /** A last word for that line, which the user must type. */
  ask?: { what: string; secret?: boolean };
  current?: boolean;
  /** The theme to show while it is pointed at. */
  theme?: string;
}
