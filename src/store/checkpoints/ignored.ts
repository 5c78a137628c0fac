import { existsSync } from "node:fs";
import { sep } from "node:path";
import { bytesOf } from "./entry.ts";
import { inside, onDisk } from "./names.ts";

/** These count as ignored also where no .gitignore says so. */
const INSTALLED = new Set([".venv", "venv", ".tox", "__pycache__"]);
/** So does a `node_modules` that holds one of these. One without may be a test's fixture. */
const INSTALL_MARKERS = [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", ".bin"];

interface Rule {
  glob: Bun.Glob;
  ignores: boolean;
}

/** The .gitignore rules of a folder and those above it. Each file is read when it is first needed. */
export class Ignores {
  readonly #folder: string;
  readonly #outer: Ignores | undefined;
  #rules: Rule[] | undefined;

  constructor(folder: string, outer?: Ignores) {
    this.#folder = folder;
    this.#outer = outer;
  }

  coversFolder(path: string, name: string): boolean {
    if (INSTALLED.has(name)) return true;
    if (name === "node_modules" && INSTALL_MARKERS.some((marker) => existsSync(onDisk(inside(path, marker)))))
      return true;
    this.#rules ??= rulesIn(this.#folder);
    const relative = path.slice(this.#folder.length + 1).replaceAll(sep, "/");
    const rule = this.#rules.findLast(({ glob }) => glob.match(relative));
    return rule?.ignores ?? this.#outer?.coversFolder(path, name) ?? false;
  }
}

function rulesIn(folder: string): Rule[] {
  try {
    const lines = new TextDecoder().decode(bytesOf(inside(folder, ".gitignore"))).split("\n");
    return lines.filter((line) => /^[^#\s]/.test(line)).map(ruleOf);
  } catch {
    return [];
  }
}

function ruleOf(line: string): Rule {
  // A pattern such as `build/*` ignores everything in the folder, so it counts as ignoring the folder itself.
  const pattern = line.trimEnd().replace(/^!|\/$/g, "");
  const anchored = pattern.includes("/") ? pattern.replace(/^\/|\/\*+$/g, "") : `**/${pattern}`;
  return { glob: new Bun.Glob(anchored.replace(/[{}]/g, "\\$&")), ignores: !line.startsWith("!") };
}
