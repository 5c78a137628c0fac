import type { Tool } from "../core/tool.ts";
import { discoveryTools } from "../tools/discovery.ts";
import { fileTools } from "../tools/files/index.ts";
import { searchTools } from "../tools/search/index.ts";
import type { Commands } from "../tools/shell/commands.ts";
import { shellTools } from "../tools/shell/index.ts";
import { todoWrite } from "../tools/todo-write.ts";
import type { Place } from "../workspace/paths.ts";

interface Needs {
  place: Place;
  commands(): Promise<Commands>;
  mayShow(realPath: string): boolean;
}

/** In a fixed order, since the list is the start of the cached prefix. */
export function toolset({ place, commands, mayShow }: Needs): Tool[] {
  const tools: Tool[] = [
    ...shellTools(commands),
    ...fileTools(place),
    ...searchTools(place, mayShow),
    todoWrite,
    ...discoveryTools(() => tools),
  ];
  return tools;
}
