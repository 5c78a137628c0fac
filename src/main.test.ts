import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname } from "node:path";

/** The packages that load with a file, and not later. */
function packagesOf(path, seen = new Set()) {
  if (seen.has(path) || !path.endsWith(".ts")) return [];
  seen.add(path);
  return new Bun.Transpiler({ loader: "ts" })
    .scanImports(readFileSync(path, "utf8"))
    .filter(({ kind, path }) => kind === "import-statement" && !/^(node|bun)\b/.test(path))
    .flatMap((each) =>
      /^[.#]/.test(each.path) ? packagesOf(Bun.resolveSync(each.path, dirname(path)), seen) : each.path,
    );
}

test.each(["main", "ui/cli/one-turn", "store/sessions/resume", "extensions/extensions", "extensions/mcp/source"])(
  "%s loads before the first request, so it brings only light packages",
  (name) => {
    const light = ["valibot", "eventsource-parser", "jsonrepair", "@valibot/to-json-schema", "fastest-levenshtein"];
    expect(new Set(packagesOf(`${import.meta.dir}/${name}.ts`)).difference(new Set(light))).toEqual(new Set());
  },
);
