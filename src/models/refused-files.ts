import type { Enclosure } from "../core/model.ts";
import { REASON_NO_VISION } from "../core/strip.ts";
import { REASON_DEAD_LINK } from "./base-model.ts";
import type { ProviderError } from "./failures.ts";
import { isImage } from "./protocols/protocol.ts";

const CANNOT_SEE =
  /mmproj|\b(images?|vision|multimodal)\b.{0,30}not supported|(not support|missing data required for|failed to (load|process)).{0,30}\b(images?|vision)\b/i;
const CANNOT_FETCH = /download|fetch|expired|retriev/i;
const MAX_SINGLE_LINK_ATTEMPTS = 8;

/** Files without which a request may get through, and what the model is told of them. */
export interface DropCandidate {
  files: Enclosure[];
  reason: string;
}

/** Where the refusal is plainly about the files: what to try leaving out, the least first. */
export function findBlamedFiles(
  { code, status, bodies: { responseBody } }: ProviderError,
  files: Enclosure[],
  last?: DropCandidate,
): DropCandidate[] {
  const links = files.filter((file) => "url" in file);
  const named = links.filter(({ url }) => responseBody.includes(url));
  const mayBeFiles = code === "bad_request" || code === "server";
  if (links.length > 0 && CANNOT_FETCH.test(responseBody) && (named.length > 0 ? mayBeFiles : code === "bad_request")) {
    // A provider names one link at a time. Where it names none, one may be broken, or all the oldest expired.
    const singles = links.slice(-MAX_SINGLE_LINK_ATTEMPTS).map((link) => [link]);
    const sets =
      named.length > 0
        ? [[...(last?.files ?? []), ...named]]
        : [...singles, ...links.map((_, at) => links.slice(0, at + 1))];
    return sets.map((each) => ({ files: each, reason: REASON_DEAD_LINK }));
  }
  return status === 413 || (mayBeFiles && CANNOT_SEE.test(responseBody)) ? [{ files, reason: REASON_NO_VISION }] : [];
}

/** The same where a server says only that the request is wrong. It has taken all but the `unproven` files before. */
export function findSuspectFiles({ code }: ProviderError, files: Enclosure[], unproven: Enclosure[]): DropCandidate[] {
  const sets = code === "bad_request" ? [unproven.filter((file) => !isImage(file)), unproven, files] : [];
  return sets.map((each) => ({ files: each, reason: REASON_NO_VISION }));
}
