export const HELP = `cjh: a coding agent

Usage
  cjh [prompt]              The full-screen UI; one turn where stdout is not a terminal
  cjh --cli                 Chat line by line
  cjh -p "prompt"           One turn, printing the reply. Piped input is added to the prompt
  cjh --mode json "prompt"  One turn, printing one result object; jsonl prints every event
  cjh web                   Serve it to a browser: --port 8765, --bind 127.0.0.1, --token T
  cjh desktop               The same, in a window of its own
  cjh acp                   Serve an editor, such as Zed, over the Agent Client Protocol
  cjh schedule list         The prompts that cjh web will run later; also rm ID
  cjh run FLOW.yaml [input] Run a workflow; --resume RUN_ID goes on with one
  cjh worker                Do steps of runs that have the same --temporal ADDRESS and --remote GIT
  cjh --list                List stored sessions
  cjh undo, cjh redo        Take back the last turn's file changes, or bring them back
    --only PATH             Limit that to one file or folder. It can be repeated
  cjh trust --project       Use this project's .cjh as it is now; also untrust and trust-list
  cjh install SOURCE        Add a plugin from a folder, a git URL or your registry
  cjh plugin list           Also update [NAME], remove NAME, and index GIT_URL… for a registry
  cjh plugin keygen FILE    Also sign DIR --key FILE --publisher NAME, and verify DIR
  cjh trust KEY             Load only plugins that such keys have signed; also untrust KEY
  cjh models                List what the provider offers
  cjh models pull [NAME]    Download a model to run here; also list and rm NAME
  cjh mcp add NAME URL      Add an MCP server, or NAME -- COMMAND ARGS; also list, login, logout, remove
  cjh stats [--json]        Tokens, cache rate and money by day, model and session
  cjh doctor                What works on this machine, and how to mend the rest
  cjh completions SHELL     Print the script for bash, zsh, fish or powershell

Sessions
  -c, --continue            Continue this folder's latest session
  --resume ID               Resume that session
  --fork                    With either, go on in a copy

Model
  --provider NAME, --model NAME
  --local                   Run a GGUF model in this process: --model FILE or hf:OWNER/REPO:QUANT
  --file PATH|URL           Attach an image, a PDF or a text file; may be repeated
  --mock                    An offline demo: no key, and tools that only read
  --chat                    Plain conversation: no tools, and nothing of the project

Limits and approval
  --max-rounds N, --timeout SECONDS, --budget TOKENS
  -y, --yes                 Approve every call; commands still start in the sandbox
  --plan                    Allow no change
  --no-sandbox              For containers. Commands then ask, unless --yes

  -h, --help    -v, --version

Environment
  CJH_API_KEY, CJH_PROVIDER, CJH_BASE_URL, CJH_MODEL, CJH_CONFIG_DIR (~/.cjh), NO_COLOR

Exit codes
  0 finished, 1 failed, 2 wrong usage or settings, 3 stopped by a limit, 130 interrupted
`;
