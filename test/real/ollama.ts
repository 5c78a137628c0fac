import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { program, run, serve } from "./programs.ts";

/** A private Ollama that holds one model, made from the lines of a Modelfile. */
export async function ollamaWith(name, modelfile) {
  const ollama = await program("ollama");
  const server = await serve(
    ({ port }) => ({
      command: [ollama, "serve"],
      variables: { OLLAMA_HOST: `127.0.0.1:${port}`, OLLAMA_NO_CLOUD: "1" },
    }),
    "/api/version",
  );
  try {
    writeFileSync(join(server.home, "Modelfile"), modelfile.join("\n"));
    await run([ollama, "create", name], { cwd: server.home, env: server.env });
    return server;
  } catch (error) {
    await server.stop();
    throw error;
  }
}
