import { expect, onTestFinished, test } from "bun:test";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { REDACTED, Redactor } from "./redact.ts";
import { secretsInEnvFile } from "./secret-values.ts";

test("the plain values of a .env stay readable in the project's code, and its secrets do not", () => {
  const folder = mkdtempSync(join(tmpdir(), "cjh-env-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const plain = {
    AUTH_TOKEN_HEADER: "Authorization",
    CACHE_KEY: "user-profile",
    DB_PASSWORD: "my_project",
    BUCKET: "acme-production-assets-us-east-1-v2",
  };
  const secret = { SERVICE: "3f2a9c1e-77b0-4d5e-9a1c-0e8f6b2d4c7a", API_KEY: "correct-horse-battery" };
  const others = { TOKEN_RETRIES: "30", DATABASE_URL: "postgres://app:password@localhost/app" };
  writeFileSync(
    join(folder, ".env"),
    Object.entries({ ...plain, ...secret, ...others })
      .map((pair) => pair.join("="))
      .join("\n"),
  );
  const { redact } = new Redactor(secretsInEnvFile(join(folder, ".env")));
  const code = [
    ...Object.values(plain),
    "TOKEN_RETRIES=300",
    "postgres://user:password@localhost/db",
    "docker://alpine:3.19.1-r0a1@sha256:c5b1",
  ];
  expect(code.map(redact)).toEqual(code);
  expect([...Object.values(secret), "DB_PASSWORD=my_project"].filter((text) => redact(text) === text)).toEqual([]);
});

test("a short password goes, and the name beside it stays", () => {
  const folder = mkdtempSync(join(tmpdir(), "cjh-env-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = (value) =>
    `DB_PASSWORD=${value}\nexport ADMIN_PASS = "${value}" # also ${value}\nDB=mysql://root:${value}@db/app\n`;
  writeFileSync(join(folder, ".env"), file("$&tiger"));
  const { redact } = new Redactor(secretsInEnvFile(join(folder, ".env")));
  expect([redact(file("$&tiger")), redact(file(REDACTED))]).toEqual([file(REDACTED), file(REDACTED)]);
});
