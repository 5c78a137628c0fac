import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { numbered, scratchFolder } from "../../../test/support/files.ts";
import { outputKindOf } from "../../guard/commands/output-kind.ts";
import { parseCommand } from "../../guard/commands/parse.ts";
import { OutputCapture } from "./capture.ts";

function shown(text, { outputKind = "none", failed = true, maxChars = 2000, path = "" } = {}) {
  const capture = new OutputCapture(path);
  for (let at = 0; at < text.length; at += 65_536) capture.push(text.slice(at, at + 65_536));
  const { content, shorten } = capture.finish({ maxChars, outputKind, failed });
  return content.length > maxChars && shorten ? shorten(content) : content;
}

test.each([
  ["\x1b[32mok\x1b[0m \x1b]0;title\x07done\r\n", "ok done\n"],
  ["10%\r50%\r\x1b[2K100%\r\n", "100%\n"],
  ["a 1%\nb 1%\n\x1b[2Aa 9%\nb 9%\n", "a 9%\nb 9%\n"],
  ["spin |\b/\b-\n", "spin -\n"],
  ["error: no disk\r 50%\n", "error: no disk\n 50%\n"],
  [`a\n${"connection retry\n".repeat(50)}b\n`, "a\nconnection retry\n[the line above: 50 times in all]\nb"],
  ["  at f()\n  at g()\n".repeat(30), "  at f()\n  at g()\n[the 2 lines above: 30 times in all]"],
  ["1\n1\n1\n1\n", "1\n1\n1\n1\n"],
])("%j is shown as a terminal leaves it, less its repeats", (raw, clean) => expect(shown(raw)).toBe(clean));

describe("in a long log", () => {
  const backgrounds = [
    (n) => `ok ${n} - reports an error when it failed`,
    (n) => `src/m${n}.c:3:1: warning: ignoring error of call ${n}\n    3 | f(${n});\n      | ^`,
    (n) => `2027-01-01 12:00:${n % 60} ERROR retry ${n} of the cache`,
    (n) => `正在编译 模块${n}`,
  ];
  const failures = [
    "--- FAIL: TestSum (0.00s)\n    sum_test.go:9: got 3, want 4",
    "Traceback (most recent call last):\n  File \"a.py\", line 2, in f\n    g()\nKeyError: 'total'",
    "error[E0308]: mismatched types\n --> src/main.rs:2:5",
    "  ● cart › adds up\n\n    Expected: 90\n    Received: 99",
    "测试失败：合计应为 90\n  实际为 99",
    "Summe 90 statt 99\n  in Zeile 12",
  ];

  test.each(failures)("%j comes through whole, whatever is around it", (failure) => {
    for (const line of backgrounds) {
      const result = shown(`first\n${numbered(900, line)}${failure}\n${numbered(900, line)}last\n`);
      expect(result).toMatch(/^first\n.*\nlast(\n\[.*cut\])?$/s);
      expect(result).toContain(failure);
      expect(result.length).toBeLessThan(2150);
    }
  });

  const prefixes = [
    () => "@shop/web:test: ",
    () => "web-1  | ",
    (n) => `[12:00:${10 + (n % 50)}] `,
    (n) => `#12 ${n}.1 `,
    (n) => `api-1  | 2027-01-01T12:00:${10 + (n % 50)}.123Z `,
  ];

  test.each([...failures, "  × adds\n    → 99 is not 90", "x.go:9:2: undefined: total"])(
    "%j comes through when every line has a prefix",
    (failure) => {
      for (const prefix of prefixes) {
        for (const line of [...backgrounds, (n) => `  ✓ case ${n} throws Error: no`]) {
          const lines = `${numbered(600, line)}${failure}\n${numbered(600, line)}last`.split("\n");
          const prefixed = lines.map((text, at) => prefix(at) + text);
          const from = lines.indexOf(failure.split("\n")[0]);
          expect(shown(prefixed.join("\n"))).toContain(
            prefixed.slice(from, from + failure.split("\n").length).join("\n"),
          );
        }
      }
    },
  );

  test("a failure is explained by its own source, whatever others print meanwhile", () => {
    const other = numbered(40, (n) => `db-1   | checkpoint ${n}`).repeat(4);
    expect(shown(`${other}web-1  | FAIL total\n${other}web-1  |   99 statt 90\n${other}`)).toContain("99 statt 90");
  });

  const passes = (n) => `ok ${n} - passes`;
  const frames = numbered(40, (n) => `  File "m${n}.py", line 3, in f\n    g${n}()`);
  const logs = numbered(30, (n) => `    a_test.go:12: closing ${n}`);
  const unused = (n) => `warning: unused\n  --> a.rs:${n}:1\n   |\n${n} | let a = 1;\n   |     ^\n`;
  const consoles = numbered(30, (n) => `  ${n}:1  warning  Unexpected console statement  no-console`);

  test.each([
    ["expected the status to be OK", passes, "    AssertionError: @"],
    ["校验未通过", passes, "@"],
    ["INFO job 300 FAILED: no disk", (n) => `INFO job ${n} done`, "@"],
    ['level=error msg="db down"', (n) => `time=${n} level=info msg="request ${n}"`, "time=1 @"],
    ['"level":"error"', (n) => `{"time":${n}, "level":"info"}`, '{"time":1, @}'],
    ["a.c:3:1: Fehler: x nicht deklariert", (n) => `Kompiliere Modul m${n}`, "@"],
    ["./x.go:9:2: undefined: total", (n) => `./f${n}.go:3:1: warning: shadowed`, "@"],
    [
      "/src/cart.js",
      (n) => `\n/src/f${n}.js\n  1:1  warning  No  no-var`,
      `\n@\n${consoles}  9:1  error  No x  no-undef`,
    ],
    [
      "    g40()\nshop.DoesNotExist: no cart",
      passes,
      `Traceback (most recent call last):\n${frames}shop.DoesNotExist: no cart`,
    ],
    [
      "a_test.go:9: total is 99",
      (n) => `=== RUN   T${n}\n    a_test.go:${n}: set up\n--- PASS: T${n} (0.00s)`,
      `=== RUN   TX\n${logs}    @\n${logs}--- FAIL: TX (0.00s)`,
    ],
    [
      "22 | warn (s);\n   |       ^ moved\n   |\nnote: it is moved here",
      unused,
      "error[E0382]: moved\n  --> a.rs:22:1\n   |\n@",
    ],
  ])("%j is shown, whatever the exit status", (needle, line, failure) => {
    for (const failed of [true, false]) {
      const result = shown(`${numbered(300, line)}${failure.replace("@", needle)}\n${numbered(300, line)}`, { failed });
      expect(result).toContain(needle);
      expect(result.length).toBeLessThan(2150);
    }
  });

  test("a prefixed failure is explained in output too large to hold", () => {
    const half = numbered(100_000, (n) => `web:test:   ✓ case ${n}`);
    const failure = "web:test:   × adds\nweb:test:     → 99 is not 90\n";
    expect(shown(half + failure + half, { path: `${scratchFolder()}/whole` })).toContain(failure);
  });

  test("the lines under warnings do not crowd out those under an error", () => {
    const quoted = (n) =>
      `warning: unused\n${" ".repeat(`${n}`.length)}--> a.rs:${n}:1\n${n} | let a = ${"1 + ".repeat(40)}1;\n`;
    const failure = `error: moved\n${numbered(11, (n) => `   | ${"why ".repeat(20)}${n}`)}`;
    expect(shown(`${numbered(99, quoted)}${failure}\n${numbered(2, quoted)}`)).toContain(failure);
  });

  test("no gap is longer than what it stands for", () => {
    const half = numbered(300, passes);
    expect(shown(`${half}FAIL a\nok 1\nok 2\nFAIL b\n${half}`)).toContain("FAIL a\nok 1\nok 2\nFAIL b");
  });

  test("a count of repeats never follows a gap", () => {
    const half = numbered(300, passes);
    expect(shown(half + "warning: slow\n".repeat(50) + half)).not.toMatch(/cut …\]\n\[the line/);
  });

  test("a failure is found in output too large to hold, at its line", () => {
    const half = numbered(200_000, (n) => `ok ${n} - passes`);
    const result = shown(`${half}not ok 1 - total\n  got 99\n${half}`, { path: `${scratchFolder()}/whole` });
    expect(result).toMatch(/-200000 cut …\]\nnot ok 1 - total\n {2}got 99\n\[… lines 200003-/);
  });

  test("failures that do not fit are counted", () => {
    expect(shown(numbered(500, (n) => `FAIL case ${n.toString(26)}`))).toMatch(
      /\[\d{3} more lines that look like failures are cut\]$/,
    );
  });

  test("every line shown is the output's own, at the place that the gaps say", () => {
    const line = fc.constantFrom("ok", "FAIL x", "warning: y", "  at z", "", "文字😀");
    const property = fc.property(fc.array(line, { minLength: 300, maxLength: 600 }), (drawn) => {
      const lines = drawn.map((text, at) => `${text} #${at + 1}`);
      let next = 1;
      for (const row of shown(lines.join("\n"))
        .replace(/\n\[.*failures are cut\]$/, "")
        .split("\n")) {
        const gap = /^\[… lines (\d+)-(\d+) cut/.exec(row);
        expect(gap ? Number(gap[1]) : row).toBe(gap ? next : lines[next - 1]);
        next = gap ? Number(gap[2]) + 1 : next + 1;
      }
      expect(next).toBe(lines.length + 1);
    });
    fc.assert(property, { seed: 5, numRuns: 40 });
  });
});

test.each([
  [{ outputKind: "only", failed: false }, `\x1b[0m${"  0, 0, 0, 0, 0,\r\n".repeat(20)}`],
  [{ outputKind: "some" }, "  0, 0, 0, 0, 0,\r\n".repeat(20)],
  [{ outputKind: "none" }, `@@ -1 +1 @@\n${"+  0, 0, 0, 0, 0,\r\n".repeat(20)}`],
])("source text and diffs are not altered, case %#", (showing, text) => expect(shown(text, showing)).toBe(text));

test.each([
  ["some", "", 300],
  ["some", "\x1b[32mdone\x1b[0m\n", 300],
  ["none", "@@ -1 +1 @@\n", 300],
  ["some", "", 200_000],
])("source text over the limit is cut and not altered, case %#", (outputKind, start, count) => {
  const source = ` \n${"  0, 0, 0, 0, 0,\r\n".repeat(count)}`;
  const result = shown(start + source, { outputKind, path: `${scratchFolder()}/whole` });
  expect(result).toContain(source.slice(0, 200));
  expect(result).not.toContain("times in all");
});

test.each([
  ["git stash show -p stash@{1}", "only"],
  ["git stash pop", "none"],
  ["cd src && sed -n 1,90p a.ts | nl", "only"],
  ["git status; git diff HEAD~", "only"],
  ["rg -n x | head -50", "only"],
  ["cat a.py && python a.py", "some"],
  ["npm test 2>&1 | grep -v skip | tail -n 50", "none"],
  ["cat build.log", "none"],
])("%s prints source: %s", (command, outputKind) => expect(outputKindOf(parseCommand(command))).toBe(outputKind));

test("many short lines go to the spill file as they come, and a failure among them is still shown", async () => {
  const path = `${scratchFolder()}/out.txt`;
  const digits = numbered(150_000, (n) => n % 10);
  const text = `${digits}error: no disk\n${digits}`;
  const result = shown(text, { path });
  expect(result).toContain("error: no disk");
  expect((await Bun.file(path).text()) === text).toBe(true);
});
