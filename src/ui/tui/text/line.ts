/** What a colour means. A theme says what it looks like. */
export type ColourRole =
  | "text"
  | "muted"
  | "accent"
  | "good"
  | "warning"
  | "bad"
  | "keyword"
  | "string"
  | "number"
  | "name"
  | "border"
  // Backgrounds.
  | "page"
  | "panel"
  | "added"
  | "removed"
  | "selection";

export interface TextStyle {
  tone?: ColourRole;
  back?: ColourRole;
  bold?: boolean;
  italic?: boolean;
  underline?: boolean;
  strike?: boolean;
}

/** Its text holds no control character, tab or newline. */
export interface Span extends TextStyle {
  text: string;
}

/** One row of the screen. */
export interface Line {
  spans: Span[];
  /** Fills the row. */
  back?: ColourRole;
  /** So many cells at its start are margin or frame, and are not copied. */
  margin?: number;
  /** It was wrapped from the row above, and a copy joins them with this. */
  joint?: "" | " ";
}
