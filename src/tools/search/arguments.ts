import * as v from "valibot";

const MAX_PATTERN = 10_000;

export const pattern = v.pipe(v.string(), v.maxLength(MAX_PATTERN), v.excludes("\0", "write a NUL character as \\x00"));

export const path = v.optional(v.string(), ".");
