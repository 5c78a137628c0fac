import type { Settings } from "../../../config/schema.ts";
import type { Place } from "../../../workspace/paths.ts";

export interface FolderGrant {
  /** As the manifest declares it. */
  name: string;
  /** Where that really is. */
  path: string;
  writes: boolean;
}

/** What the child process is to run, as JSON in `CJH_WASM_JOB`. */
export interface WasmJob {
  module: string;
  tool: string;
  grants: FolderGrant[];
  megabytes: number;
  seconds: number;
  place: Place;
  configFolder: string;
  /** Real paths, closed whatever is granted. */
  secrets: readonly string[];
  capability: Settings["capability"];
}
