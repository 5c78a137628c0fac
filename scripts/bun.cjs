// Runs the project's own Bun with the given arguments.
require("./set-up.cjs");
const { spawnSync } = require("node:child_process");
const { findBun } = require("../bin/find-bun.cjs");

process.exitCode = spawnSync(findBun(), process.argv.slice(2), { stdio: "inherit" }).status ?? 1;
