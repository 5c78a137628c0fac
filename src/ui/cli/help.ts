export const HELP = `cjh: a coding agent

Usage
  cjh [prompt]              Chat in this folder; one turn where stdout is not a terminal
  cjh --cli                 Chat line by line
  cjh -p "prompt"           One turn, printing the reply. Piped input is added to the prompt
  cjh --mode json "prompt"  One turn, printing one result object; jsonl prints every event
  cjh --list                List stored sessions

Sessions
  -c, --continue            Go on with this folder's latest session
  --resume ID               Go on with that session
  --fork                    With either, go on in a copy

Model
  --provider NAME, --model NAME
  --mock                    An offline demo: no key, and tools that only read
  --chat                    No tools

Limits and approval
  --max-rounds N, --timeout SECONDS, --budget TOKENS
  -y, --yes                 Approve every call

  -h, --help    -v, --version

Environment
  CJH_API_KEY, CJH_PROVIDER, CJH_BASE_URL, CJH_MODEL, CJH_CONFIG_DIR (~/.cjh), NO_COLOR

Exit codes
  0 finished, 1 failed, 2 wrong usage or settings, 3 stopped by a limit, 130 interrupted
`;
