export interface Target {
  os: "linux" | "darwin" | "windows";
  arch: "x64" | "arm64";
}

export const TARGETS = (["linux", "darwin", "windows"] as const).flatMap((os) =>
  (["x64", "arm64"] as const).map((arch): Target => ({ os, arch })),
);

export const nameOf = ({ os, arch }: Target): string => `${os}-${arch}`;
export const fileNameOf = (target: Target): string => `cjh-${nameOf(target)}${target.os === "windows" ? ".exe" : ""}`;

/** A native file in an npm package. */
export interface Source {
  package: string;
  file: string;
}

/** Each package names the platforms in its own way. */
export function sourcesOf({ os, arch }: Target): Record<"bun" | "ripgrep" | "ast-grep" | "terminal", Source> {
  const exe = os === "windows" ? ".exe" : "";
  const node = `${os === "windows" ? "win32" : os}-${arch}`;
  const napi = node + { linux: "-gnu", darwin: "", windows: "-msvc" }[os];
  const library = { linux: "libopentui.so", darwin: "libopentui.dylib", windows: "opentui.dll" }[os];
  return {
    bun: { package: `@oven/bun-${os}-${arch === "arm64" ? "aarch64" : arch}`, file: `bin/bun${exe}` },
    ripgrep: { package: `@vscode/ripgrep-${node}`, file: `bin/rg${exe}` },
    "ast-grep": { package: `@ast-grep/napi-${napi}`, file: `ast-grep-napi.${napi}.node` },
    terminal: { package: `@opentui/core-${node}`, file: library },
  };
}

/** A grammar has a single package, which contains its library for every supported platform. */
export function grammarOf(language: string, { os, arch }: Target): Source {
  const system = { linux: "Linux", darwin: "macOS", windows: "Windows" }[os];
  return {
    package: `@ast-grep/lang-${language}`,
    file: `prebuilds/prebuild-${system}-${arch.toUpperCase()}/parser.so`,
  };
}
