/** A line up to the cursor, and the one word that any shell must complete it to. The folder holds only `flow.yaml`. */
export const COMPLETED = [
  ["cjh doc", "doctor"],
  ["cjh --no-s", "--no-sandbox"],
  ["cjh --t", "--timeout"],
  ["cjh mcp add --t", "--transport"],
  ["cjh trust --p", "--project"],
  ["cjh mcp logo", "logout"],
  ["cjh -y --model mcp models p", "pull"],
  ["cjh --mode jsonl plugin k", "keygen"],
  ["cjh --provider deep", "deepseek"],
  ["cjh --mode t", "text"],
  ["cjh completions f", "fish"],
  ["cjh run f", "flow.yaml"],
  ["cjh --file f", "flow.yaml"],
];
