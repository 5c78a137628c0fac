import type { ThemeName } from "../config/themes.ts";

const ROLES = [
  "page",
  "panel",
  "border",
  "text",
  "muted",
  "accent",
  "good",
  "warning",
  "bad",
  "keyword",
  "string",
  "number",
  "name",
] as const;

export type Palette = Record<(typeof ROLES)[number], string>;

/** In the order of `ROLES`. All but the first two take their colours from the public schemes of those names. */
const COLOURS: Record<ThemeName, string> = {
  starfrost: "0d171c 16262e 2b434e d5e6ea 7d9aa4 5fd7d0 86d9a4 e8c97a f08c8c 8fb8f5 a3dcb9 e3b98f 7fd4e8",
  classic: "000000 1c1c1c 444444 dadada 949494 5fafff 5fd75f ffd75f ff5f5f d787ff 87d787 ffaf5f 5fd7ff",
  dracula: "282a36 343746 44475a f8f8f2 8b97c4 bd93f9 50fa7b ffb86c ff5555 ff79c6 f1fa8c bd93f9 8be9fd",
  nord: "2e3440 3b4252 4c566a eceff4 98a4bb 88c0d0 a3be8c ebcb8b d57780 81a1c1 a3be8c b48ead 8fbcbb",
  gruvbox: "282828 3c3836 504945 ebdbb2 a89984 fe8019 b8bb26 fabd2f fb4934 fb4934 b8bb26 d3869b 8ec07c",
  "tokyo-night": "1a1b26 24283b 3b4261 c0caf5 828bb8 7aa2f7 9ece6a e0af68 f7768e bb9af7 9ece6a ff9e64 7dcfff",
  catppuccin: "1e1e2e 313244 45475a cdd6f4 9399b2 cba6f7 a6e3a1 f9e2af f38ba8 cba6f7 a6e3a1 fab387 89b4fa",
  "rose-pine": "191724 26233a 403d52 e0def4 908caa ebbcba 9ccfd8 f6c177 eb6f92 c4a7e7 f6c177 ebbcba 9ccfd8",
  solarized: "002b36 073642 35565f eee8d5 839496 2aa198 859900 b58900 e5534f 859900 2aa198 d33682 268bd2",
  monokai: "272822 3e3d32 575646 f8f8f2 a59f85 66d9ef a6e22e fd971f f92672 f92672 e6db74 ae81ff a6e22e",
};

/** Each colour as `#rrggbb`. */
export function paletteOf(name: ThemeName): Palette {
  const colours = COLOURS[name].split(" ");
  return Object.fromEntries(ROLES.map((role, index) => [role, `#${colours[index]}`])) as Palette;
}
