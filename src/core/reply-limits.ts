// The limits on one reply. Each is far above what a model's output limit allows, and bounds the memory of a turn.

export const MAX_CALLS = 10_000;
export const MAX_RUNNING_CALLS = 256;
/** The limit on one call's arguments, as JSON. */
export const MAX_ARGUMENT_CHARS = 16_000_000;
/** The limit on a reply's text, reasoning and arguments together. */
export const MAX_REPLY_CHARS = 32_000_000;
/** The limit on the results of all of a reply's calls together. */
export const MAX_RESULT_CHARS = 16_000_000;
