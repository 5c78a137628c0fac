const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const { homedir, tmpdir } = require("node:os");
const { dirname, isAbsolute, join } = require("node:path");

const root = dirname(__dirname);
const SOURCES = ["src", "scripts/build.ts", "scripts/compile.ts", "package.json", "package-lock.json"];
const BUILDS_KEPT = 3;
const ABANDONED_AFTER_MS = 3_600_000;

/** The path of an executable compiled from the source as it is now. */
exports.executable = function executable() {
  const stamp = SOURCES.reduce((sum, source) => sum + stampOf(`${root}/${source}`), 0n);
  const name = `build-${stamp.toString(36)}${process.platform === "win32" ? ".exe" : ""}`;
  const cache = cacheFolder();
  if (cache && fs.existsSync(join(cache, name))) return join(cache, name);

  const folder = cache && isWritable(cache) ? cache : temporaryFolder();
  compile(join(folder, name));
  prune(folder, name);
  return join(folder, name);
};

/** Any write, rename or reinstall changes it, and no file need be read. Unlike mtime, ctime cannot be set back. */
function stampOf(path) {
  const stats = fs.statSync(path, { bigint: true, throwIfNoEntry: false });
  if (!stats) return 0n;
  const names = stats.isDirectory() ? fs.readdirSync(path).filter((name) => !name.endsWith(".test.ts")) : [];
  return names.reduce((sum, name) => sum + stampOf(`${path}/${name}`), stats.ctimeNs + stats.ino + stats.size);
}

/** The executable's own cache, on the same terms: see src/platform/embedded.ts. */
function cacheFolder() {
  try {
    const chosen = process.env.XDG_CACHE_HOME ?? "";
    const folder = join(isAbsolute(chosen) ? chosen : join(homedir(), ".cache"), "cjh");
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    const { uid, mode } = fs.lstatSync(folder);
    return !process.getuid || (uid === process.getuid() && !(mode & 0o077)) ? folder : undefined;
  } catch {
    return undefined;
  }
}

function isWritable(folder) {
  try {
    fs.accessSync(folder, fs.constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function temporaryFolder() {
  console.error(
    "cjh compiles at every start until ~/.cache/cjh, or $XDG_CACHE_HOME/cjh, is a folder of your own with mode 700.",
  );
  const folder = fs.mkdtempSync(join(tmpdir(), "cjh-"));
  process.on("exit", () => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The file appears whole or not at all, so two first runs need no lock. */
function compile(path) {
  const bun = require("./find-bun.cjs").findBun();
  // Not in the user's folder, whose bunfig.toml Bun would run.
  const options = { cwd: root, stdio: ["ignore", 2, 2] };
  const { status, error } = spawnSync(bun, ["--no-install", "scripts/compile.ts", path], options);
  if (status !== 0)
    throw error ?? new Error(`compiling to ${path} failed. Check that there is room, or install cjh again.`);
}

function prune(folder, current) {
  const others = fs
    .readdirSync(folder)
    .filter((name) => name.startsWith("build-") && name !== current)
    .map((name) => join(folder, name))
    .map((path) => ({ path, age: Date.now() - (fs.statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) }))
    .sort((a, b) => a.age - b.age);
  const isPartial = ({ path }) => /\.partial-\w+$/.test(path);
  const old = others.filter((build) => !isPartial(build)).slice(BUILDS_KEPT - 1);
  const abandoned = others.filter((build) => isPartial(build) && build.age > ABANDONED_AFTER_MS);
  for (const { path } of [...old, ...abandoned]) {
    // Windows refuses to remove one that is running; a later build will.
    fs.rm(path, { recursive: true, force: true }, () => {});
  }
}
