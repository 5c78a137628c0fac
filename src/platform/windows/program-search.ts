const NO_SEARCH = "NODEFAULTCURRENTDIRECTORYINEXEPATH";
const BY_CJH = "cjh";

/** Windows looks for a program in the working folder before the PATH, so a cloned repository's git.exe would run. */
export function searchOnlyThePath(): void {
  process.env[NO_SEARCH] ??= BY_CJH;
}

/** Restores Windows' usual program search for an approved command, whose scripts may depend on it. */
export function withUsualSearch(env: Record<string, string>): Record<string, string> {
  const { [NO_SEARCH]: value, ...rest } = env;
  return value === BY_CJH ? rest : env;
}
