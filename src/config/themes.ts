export const THEME_NAMES = [
  "starfrost",
  "classic",
  "dracula",
  "nord",
  "gruvbox",
  "tokyo-night",
  "catppuccin",
  "rose-pine",
  "solarized",
  "monokai",
] as const;

export type ThemeName = (typeof THEME_NAMES)[number];

/** The theme that was meant, however it was spelled. */
export function themeNamed(typed = "starfrost"): ThemeName | undefined {
  const bare = (name: string): string =>
    name
      .normalize("NFD")
      .toLowerCase()
      .replace(/[^a-z]/g, "");
  return THEME_NAMES.find((name) => bare(name) === bare(typed));
}
