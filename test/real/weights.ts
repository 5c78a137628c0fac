import { copyFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { cached } from "./cache.ts";
import { ollamaWith } from "./ollama.ts";

const REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct";
const REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac";
const FILES = [
  "config.json",
  "generation_config.json",
  "model.safetensors",
  "special_tokens_map.json",
  "tokenizer.json",
  "tokenizer_config.json",
];

/** The path of the model as a GGUF file, converted from its publisher's own weights. */
export async function weights() {
  const folder = await cached(`smollm2-135m-instruct-${REVISION.slice(0, 7)}`, async (folder) => {
    const source = join(folder, "source");
    for (const name of FILES) await download(name, join(source, name));
    await convert(source, join(folder, "model.gguf"));
    rmSync(source, { recursive: true });
  });
  return join(folder, "model.gguf");
}

async function download(name, path) {
  const hub = (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  const url = `${hub}/${REPOSITORY}/resolve/${REVISION}/${name}`;
  try {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`it answered ${response.status}`);
    await Bun.write(path, await response.bytes());
  } catch (error) {
    throw new Error(`Could not download ${url}: ${error.message}\nHF_ENDPOINT names another hub or a mirror.`);
  }
}

/** Ollama converts with no Python or PyTorch, which llama.cpp's own converter needs. */
async function convert(source, target) {
  const server = await ollamaWith("converted", [`FROM "${source}"`]);
  try {
    const shown = await fetch(`${server.url}/api/show`, { method: "POST", body: '{"model":"converted"}' });
    const { modelfile } = await shown.json();
    copyFileSync(/^FROM (.+)$/m.exec(modelfile)[1], target);
  } finally {
    await server.stop();
  }
}
