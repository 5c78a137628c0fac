// The model is small enough for any machine, but its own chat template knows nothing of tools or reasoning. These two,
// one in each server's template language, add both. Worked examples make the model answer in the form that they parse.

// The system prompt goes on to name the folder and the date. The model sees only its start, so every run is the same.
const SYSTEM_CHARS = 200;

const turn = (role, text) => `<|im_start|>${role}\n${text}<|im_end|>\n`;
const thought = (text) => `<think>\n${text}\n</think>\n`;
const call = (name, args) => `<tool_call>\n{"name":"${name}","arguments":${args}}\n</tool_call>`;

export const askToRead = (path) => `Read the file ${path} and say what is in it.`;

const examples = [
  ["colour.txt", "The sky is blue."],
  ["docs/plan.md", "We ship on Monday."],
  ["owner.txt", "The cat owns the house."],
]
  .flatMap(([path, text], i) => [
    turn("user", askToRead(path)),
    turn("assistant", thought(`I need to read ${path} first.`) + call("read_file", `{"path":"${path}"}`)),
    turn("tool", `${path}#${i}a7f\n1:${text}`),
    turn("assistant", `${thought("I have the text now.")}It says: ${text}`),
  ])
  .join("");

/** For llama-server. */
export const jinjaTemplate = [
  turn(
    "system",
    `{% if messages[0].role == 'system' %}{{ messages[0].content[:${SYSTEM_CHARS}] }}{% endif %}` +
      "{% if tools %}{% for tool in tools %}\n\n{{ tool | tojson }}{% endfor %}{% endif %}",
  ),
  `{{ ${JSON.stringify(examples)} }}`,
  "{% for m in messages %}",
  `{% if m.role == 'user' %}${turn("user", "{{ m.content }}")}`,
  `{% elif m.role == 'tool' %}${turn("tool", "{{ m.content }}")}`,
  `{% elif m.role == 'assistant' %}${turn(
    "assistant",
    `{% if m.reasoning_content %}${thought("{{ m.reasoning_content }}")}{% endif %}{{ m.content or '' }}` +
      `{% for c in m.tool_calls or [] %}${call("{{ c.function.name }}", "{{ c.function.arguments | tojson }}")}{% endfor %}`,
  )}`,
  "{% endif %}{% endfor %}",
  "{% if add_generation_prompt %}<|im_start|>assistant\n<think>\n{% endif %}",
].join("");

/** For Ollama. */
export const goTemplate = [
  turn("system", `{{ printf "%.${SYSTEM_CHARS}s" .System }}{{ range .Tools }}\n{{ .Function }}{{ end }}`),
  examples,
  "{{ range .Messages }}",
  `{{ if eq .Role "user" }}${turn("user", "{{ .Content }}")}`,
  `{{ else if eq .Role "tool" }}${turn("tool", "{{ .Content }}")}`,
  `{{ else if eq .Role "assistant" }}${turn(
    "assistant",
    `{{ if .Thinking }}${thought("{{ .Thinking }}")}{{ end }}{{ .Content }}` +
      `{{ if .ToolCalls }}{{ range .ToolCalls }}${call("{{ .Function.Name }}", "{{ .Function.Arguments }}")}{{ end }}{{ end }}`,
  )}`,
  "{{ end }}{{ end }}",
  "<|im_start|>assistant\n<think>\n",
].join("");
