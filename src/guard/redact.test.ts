import { expect, test } from "bun:test";
import fc from "fast-check";
import { Redactor } from "./redact.ts";

test("text in any pieces is redacted as it is whole", () => {
  const secret = "sk-sk-12345";
  const redactor = new Redactor([secret, "另一个很长的密码短语"]);
  const piece = fc.constantFrom(secret, "sk-", "sk-12", "345", "另一个很长", "的密码短语", "\n", "s");
  const property = fc.property(fc.array(piece), (pieces) => {
    const stream = redactor.stream();
    const result = pieces.map((each) => stream(each)).join("") + stream("", true);
    expect(result).toBe(redactor.redact(pieces.join("")));
    expect(result).not.toContain(secret);
  });
  fc.assert(property, { seed: 3, numRuns: 500 });
});
