import { type AuthProvider, auth, UnauthorizedError } from "@modelcontextprotocol/client";
import type { Remote } from "../entries.ts";
import { authFetch, createOAuthProvider, parseChallenge } from "./provider.ts";
import type { AuthChallenge, LoginFile } from "./store.ts";

/** The SDK takes a provider without one for a machine's own login. Nothing is sent there. */
const NO_REDIRECT = "http://127.0.0.1/callback";

/** One refresh at a time for a URL, in all sessions, since a refresh token may be good only once. */
const refreshing = new Map<string, Promise<void>>();

/** Sends the stored token and refreshes it. It never opens a browser, and registers nothing. */
export function createStoredTokenProvider(remote: Remote, file: LoginFile): AuthProvider {
  let sentToken: string | undefined;
  const isRenewed = (rejectedToken: string | undefined): boolean => file.read().tokens?.access_token !== rejectedToken;
  const refresh = async (challenge: AuthChallenge, rejectedToken: string | undefined): Promise<void> => {
    if (isRenewed(rejectedToken)) return;
    const login = file.read();
    if (login.tokens?.refresh_token) {
      const provider = { ...createOAuthProvider(remote, file, login, NO_REDIRECT), saveClientInformation: undefined };
      const resourceMetadataUrl = URL.parse(challenge.metadataUrl ?? "") ?? undefined;
      if ((await auth(provider, { serverUrl: remote.url, resourceMetadataUrl, fetchFn: authFetch })) === "AUTHORIZED")
        return;
    }
    // Another process may have been quicker with the same refresh token.
    if (isRenewed(rejectedToken)) return;
    file.write({ ...file.read(), challenge });
    throw new UnauthorizedError();
  };
  return {
    async token() {
      sentToken = file.read().tokens?.access_token;
      return sentToken;
    },
    onUnauthorized({ response }) {
      const { url } = remote;
      const work =
        refreshing.get(url) ?? refresh(parseChallenge(response), sentToken).finally(() => refreshing.delete(url));
      refreshing.set(url, work);
      return work;
    },
  };
}
