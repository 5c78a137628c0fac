import {
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
} from "@modelcontextprotocol/client";
import { proxyOption } from "../../../platform/host.ts";
import type { Remote } from "../entries.ts";
import type { AuthChallenge, LoginFile, StoredLogin } from "./store.ts";

const REQUEST_MS = 30_000;

/** Without the MCP server's own headers, which are no business of its authorization server. */
export const authFetch: FetchLike = (url, init) =>
  fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS), ...proxyOption(`${url}`) });

export function parseChallenge(response: Response): AuthChallenge {
  const { scope, resourceMetadataUrl } = extractWWWAuthenticateParams(response);
  return { scope, metadataUrl: resourceMetadataUrl?.href };
}

/** For one run of the SDK's flow, from `login`. The file changes only with new tokens, so a failure loses nothing. */
export function createOAuthProvider(
  { oauth }: Remote,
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
