// When a provider rejects a request that has files, these functions choose which files to retry without.

import type { Enclosure } from "../core/model.ts";
import { REASON_NO_VISION } from "../core/strip.ts";
import { REASON_DEAD_LINK } from "./base-model.ts";
import type { ProviderError } from "./failures.ts";
import { isImage } from "./protocols/protocol.ts";

const CANNOT_SEE =
  /mmproj|\b(images?|vision|multimodal)\b.{0,30}not supported|(not support|missing data required for|failed to (load|process)).{0,30}\b(images?|vision)\b/i;
const CANNOT_FETCH = /download|fetch|expired|retriev/i;
const MAX_SINGLE_LINK_ATTEMPTS = 8;

/** Files to try leaving out of a request, and the reason that the model is given. */
export interface DropCandidate {
  files: Enclosure[];
  reason: string;
}

/** If the error is clearly about files, returns the sets of files to try leaving out, smallest first. */
export function findBlamedFiles(
  { code, status, bodies: { responseBody } }: ProviderError,
  files: Enclosure[],
  last?: DropCandidate,
): DropCandidate[] {
  const links = files.filter((file) => "url" in file);
  const named = links.filter(({ url }) => responseBody.includes(url));
  const mayBeFiles = code === "bad_request" || code === "server";
  if (links.length > 0 && CANNOT_FETCH.test(responseBody) && (named.length > 0 ? mayBeFiles : code === "bad_request")) {
    // A provider names one bad link at a time. If it names none, either one link is broken or the oldest ones have
    // expired.
    const singles = links.slice(-MAX_SINGLE_LINK_ATTEMPTS).map((link) => [link]);
    const sets =
      named.length > 0
        ? [[...(last?.files ?? []), ...named]]
        : [...singles, ...links.map((_, at) => links.slice(0, at + 1))];
    return sets.map((each) => ({ files: each, reason: REASON_DEAD_LINK }));
  }
  return status === 413 || (mayBeFiles && CANNOT_SEE.test(responseBody)) ? [{ files, reason: REASON_NO_VISION }] : [];
}

/**
 * Like `findBlamedFiles`, for an error that says only that the request is invalid. The `unproven` files have never been
 * accepted by the server, so they are left out first.
 */
export function findSuspectFiles({ code }: ProviderError, files: Enclosure[], unproven: Enclosure[]): DropCandidate[] {
  const sets = code === "bad_request" ? [unproven.filter((file) => !isImage(file)), unproven, files] : [];
  return sets.map((each) => ({ files: each, reason: REASON_NO_VISION }));
}
