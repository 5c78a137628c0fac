import { run } from "./ui/cli/run.ts";

process.exit(await run(process.argv.slice(2)));
