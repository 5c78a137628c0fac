import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { StoredOAuthClientInformation, StoredOAuthTokens } from "@modelcontextprotocol/client";
import { attempt } from "#cjh-core/toolkit";
import { replaceFile } from "../../../config/project.ts";

/** What a server said that it wants, when it refused a request. */
export interface AuthChallenge {
  scope?: string;
  metadataUrl?: string;
}

export interface StoredLogin {
  client?: StoredOAuthClientInformation;
  tokens?: StoredOAuthTokens;
  /** Kept from a session, for the next `cjh mcp login`. */
  challenge?: AuthChallenge;
}

/** The login for one URL, whatever the server is called: another server under the same name never gets it. */
export class LoginFile {
  readonly #path: string;
  readonly #hide: (secrets: string[]) => void;

  constructor(configFolder: string, url: string, hide: (secrets: string[]) => void = () => {}) {
    this.#path = join(configFolder, "mcp-logins", `${Bun.CryptoHasher.hash("sha256", url, "hex")}.json`);
    this.#hide = hide;
  }

  /** Read anew each time, since another process may have logged in or refreshed. A damaged file is no login. */
  read(): StoredLogin {
    const login: StoredLogin = attempt(() => JSON.parse(readFileSync(this.#path, "utf8"))) ?? {};
    const { tokens, client } = login;
    this.#hide(
      [tokens?.access_token, tokens?.refresh_token, tokens?.id_token, client?.client_secret].flatMap(
        (each) => each ?? [],
      ),
    );
    return login;
  }

  write(login: StoredLogin): void {
    replaceFile(this.#path, JSON.stringify(login));
  }

  remove(): void {
    rmSync(this.#path, { force: true });
  }
}
