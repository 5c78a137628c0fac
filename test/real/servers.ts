import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ollamaWith } from "./ollama.ts";
import { program, serve } from "./programs.ts";
import { goTemplate, jinjaTemplate } from "./templates.ts";
import { weights } from "./weights.ts";

export const MODEL = "smollm2";
export const WINDOW = 8192;
// Threads spin while they wait for each other, so on a busy machine two are several times slower than one.
const THREADS = 1;

export async function startLlamaServer() {
  const [llama, model] = [await program("llama-server"), await weights()];
  return serve(({ home, port }) => {
    const template = join(home, "template.jinja");
    writeFileSync(template, jinjaTemplate);
    const options = {
      model,
      alias: MODEL,
      host: "127.0.0.1",
      port,
      "ctx-size": WINDOW,
      threads: THREADS,
      parallel: 1,
      "chat-template-file": template,
    };
    const flags = Object.entries(options).flatMap(([name, value]) => [`--${name}`, `${value}`]);
    return { command: [llama, "--offline", "--jinja", ...flags] };
  }, "/health");
}

export async function startOllama() {
  return ollamaWith(MODEL, [
    `FROM "${await weights()}"`,
    `TEMPLATE """${goTemplate}"""`,
    "PARAMETER stop <|im_end|>",
    `PARAMETER num_ctx ${WINDOW}`,
    `PARAMETER num_thread ${THREADS}`,
  ]);
}
