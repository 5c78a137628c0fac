const { existsSync, readdirSync, statSync } = require("node:fs");
const { dirname, join } = require("node:path");

/** Bun's install script moves the program out of its platform's package, but npm does not always run that script. */
exports.findBun = function findBun() {
  const folder = dirname(require.resolve("bun/package.json"));
  const scopes = [join(folder, "node_modules/@oven"), join(folder, "../@oven")].filter(existsSync);
  const unmoved = scopes.flatMap((scope) =>
    readdirSync(scope).map((name) => join(scope, name, "bin", process.platform === "win32" ? "bun.exe" : "bun")),
  );
  // Until it is moved, a short script that only prints an error stands in its place.
  const isProgram = (path) => statSync(path, { throwIfNoEntry: false })?.size > 1_000_000;
  const found = [join(folder, "bin/bun.exe"), ...unmoved].find(isProgram);
  if (found) return found;
  throw new Error(
    `Bun is not installed for ${process.platform}-${process.arch}. Install again with --include=optional.`,
  );
};
