import {
  type AuthProvider,
  auth,
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { proxyOption } from "../../../platform/host.ts";
import type { RemoteServerConfig } from "../config.ts";
import type { AuthChallenge, LoginFile, StoredLogin } from "./store.ts";

const REQUEST_MS = 30_000;

/** Fetches from the authorization server, which must not receive the headers configured for the MCP server. */
export const authFetch: FetchLike = (url, init) =>
  fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS), ...proxyOption(`${url}`) });

export function parseChallenge(response: Response): AuthChallenge {
  const { scope, resourceMetadataUrl } = extractWWWAuthenticateParams(response);
  return { scope, metadataUrl: resourceMetadataUrl?.href };
}

/**
 * Creates the state for one run of the SDK's OAuth flow, starting from `login`. The file is written only when new
 * tokens arrive, so a failed flow loses nothing.
 */
export function createOAuthProvider(
  { oauth }: RemoteServerConfig,
  file: LoginFile,
  login: StoredLogin,
  redirectUrl: string,
): OAuthClientProvider {
  let { client, tokens } = login;
  let verifier = "";
  let discovery: OAuthDiscoveryState | undefined;
  return {
    redirectUrl,
    clientMetadataUrl: oauth.clientMetadataUrl,
    clientMetadata: { client_name: "cjh", redirect_uris: [redirectUrl], response_types: ["code"] },
    sdkLogger: {},
    clientInformation: () => client,
    saveClientInformation(given) {
      client = given;
    },
    tokens: () => tokens,
    saveTokens(given) {
      tokens = { ...given, scope: given.scope ?? tokens?.scope ?? login.challenge?.scope };
      file.write({ client, tokens });
    },
    invalidateCredentials() {
      tokens = undefined;
    },
    codeVerifier: () => verifier,
    saveCodeVerifier(given) {
      verifier = given;
    },
    discoveryState: () => discovery,
    saveDiscoveryState(given) {
      discovery = given;
    },
    redirectToAuthorization() {},
  };
}

/** The SDK treats a provider with no redirect URL as a machine-to-machine login. Nothing is ever sent to this URL. */
const NO_REDIRECT = "http://127.0.0.1/callback";

/** The refresh in progress for each URL. Sessions share it, because a refresh token may be valid only once. */
const refreshing = new Map<string, Promise<void>>();

/** Supplies the stored token, and refreshes it when it is rejected. It never opens a browser or registers a client. */
export function createStoredTokenProvider(remote: RemoteServerConfig, file: LoginFile): AuthProvider {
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
    // Another process may have used the same refresh token first, and saved the new tokens.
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
