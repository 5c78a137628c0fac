import { expect, onTestFinished, test } from "bun:test";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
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

function redactorOf(env) {
  const folder = mkdtempSync(join(tmpdir(), "cjh-env-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, ".env"), env);
  return new Redactor(secretsInEnvFile(join(folder, ".env")));
}

test.each([
  'declare -x DB_PASSWORD="§"',
  "{ DB_PASSWORD: '§' }",
  '{"DB_PASSWORD":"§"}',
  "{'DB_PASSWORD': '§'}",
  "- DB_PASSWORD=§",
])("a short password goes from %s", (row) => {
  const { redact } = redactorOf('DB_PASSWORD="tiger9" # dev');
  expect(redact(row.replace("§", "tiger9"))).toBe(row.replace("§", REDACTED));
});

test("the password in an address with no scheme goes", () => {
  const env = (password) => `DSN=root:${password}@tcp(db:3306)/app\nMAIL=mailto:someone@example.invalid`;
  expect(redactorOf(env("grape6")).redact(env("grape6"))).toBe(env(REDACTED));
});

test("colours do not keep a secret from being seen, and other lines keep theirs", () => {
  const { redact } = redactorOf("DB_PASSWORD=tiger9\nAPI_KEY=Xk29fjq8Lm3vPz");
  const red = (text) => `\x1b[01;31m\x1b[K${text}\x1b[m\x1b[K`;
  expect(redact(`DB_${red("PASSWORD")}=tiger9\r\n${red("fine")}\nXk${red(2)}9fjq8Lm3vPz`)).toBe(
    `DB_PASSWORD=${REDACTED}\r\n${red("fine")}\n${REDACTED}`,
  );
});

test("a secret that starts with another is hidden whole, wherever the stream is cut", () => {
  const env = "A_PASSWORD=cat1\nDATA_PASSWORD=cat1dog\nC_PASSWORD=olive8 # was olive8 before\n";
  const redactor = redactorOf(env);
  const property = fc.property(fc.integer({ min: 1, max: 40 }), (size) => {
    const stream = redactor.stream();
    const pieces = env.match(new RegExp(`[^]{1,${size}}`, "g")).map((piece) => stream(piece));
    expect(pieces.join("") + stream("", true)).toBe(env.replace(/cat1(dog)?|olive8/g, REDACTED));
  });
  fc.assert(property, { seed: 1 });
});

test("a short password goes, and the name beside it stays", () => {
  const file = (value) =>
    `DB_PASSWORD=${value}\nexport ADMIN_PASS = "${value}" # also ${value}\nDB=mysql://root:${value}@db/app\n`;
  const { redact } = redactorOf(file("$&tiger"));
  expect([redact(file("$&tiger")), redact(file(REDACTED))]).toEqual([file(REDACTED), file(REDACTED)]);
});
