// The linter's rule against import cycles ignores imports of types. This test counts them too.

import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const SRC = dirname(import.meta.dir);

/** Maps each source file of the folders to the files that it imports. */
function readImportGraph(folders) {
  const files = [...new Bun.Glob(`{${folders}}/**/*.ts`).scanSync(SRC)].filter((file) => !file.endsWith(".test.ts"));
  const importsOf = (file) =>
    [...readFileSync(join(SRC, file), "utf8").matchAll(/(?:from |import |import\()"(\.[^"]+)"/g)].map(([, path]) =>
      join(dirname(file), path),
    );
  return new Map(files.map((file) => [file, importsOf(file)]));
}

function findCycles(graph) {
  const cycles = [];
  const visited = new Set();
  const visit = (file, path) => {
    if (path.includes(file)) cycles.push([...path.slice(path.indexOf(file)), file].join(" → "));
    if (visited.has(file)) return;
    visited.add(file);
    for (const imported of graph.get(file) ?? []) visit(imported, [...path, file]);
  };
  for (const file of graph.keys()) visit(file, []);
  return cycles;
}

const graph = readImportGraph(["core", "models"]);

test("core/ and models/ have no import cycle, not even through types", () => {
  expect(findCycles(graph)).toEqual([]);
});

test("a cycle that is closed through an import of types is found", () => {
  const [host, cancel] = [join("core", "host.ts"), join("core", "cancel.ts")];
  expect(findCycles(new Map([...graph, [host, [cancel]]]))).toEqual([expect.stringContaining(`${cancel} → ${host}`)]);
});
