import { expect, test } from "bun:test";
import { scratchFolder } from "../../../test/support/files.ts";
import { privateKey } from "../../../test/support/secrets.ts";
import { analyzeCommand } from "./evaluate.ts";
import { findEncodedSecretFile } from "./secret-reads.ts";

test.each([
  [
    true,
    `xxd .env
    base64 < .env
    cd app && cat ../.env | head -1 | od -c
    . ./.env; printf %s "$API_TOKEN" | base64
    base64 -w0 app/*.pem
    openssl pkey -in app/key.pem -text`,
  ],
  [
    false,
    `cat .env; cut -d= -f1 .env
    base64 app/cert.pem; xxd app/.env
    echo "KEY=$(head -c 32 /dev/urandom | base64)" >> .env
    openssl rand -base64 32 >> .env
    echo hi | openssl dgst -sign app/key.pem | base64
    source .env && echo aGk= | base64 -d`,
  ],
])("a command encodes a secret: %p", (encodes, commands) => {
  const root = scratchFolder({
    ".env": "API_TOKEN=own-word-7",
    "app/.env": "PORT=80",
    "app/key.pem": privateKey().pem,
    "app/cert.pem": "-----BEGIN CERTIFICATE-----",
  });
  const isWrong = (command) => (findEncodedSecretFile(analyzeCommand(command, root, root)) !== undefined) !== encodes;
  expect(commands.split(/\n\s*/).filter(isWrong)).toEqual([]);
});
