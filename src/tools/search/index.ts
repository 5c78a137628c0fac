import type { Tool } from "../../core/tool.ts";
import type { Place } from "../../workspace/paths.ts";
import { astGrepTool } from "./ast-grep.ts";
import { globTool } from "./glob.ts";
import { grepTool } from "./grep.ts";
import { listDirTool } from "./list-dir.ts";

/** `mayShow` judges the files met inside a searched folder. A file named as `path` is the guard's to judge. */
export function searchTools(place: Place, mayShow: (realPath: string) => boolean): Tool[] {
  return [grepTool(place, mayShow), globTool(place), listDirTool(place), astGrepTool(place, mayShow)];
}
