// Parsers for streams of lines and of server-sent events. They are written here because the library has no
// dependencies.

/** Receives the next chunk of a body. */
export type Feed = (chunk: string) => void;

export type OnEvent = (data: string, name?: string) => void;

/** Splits chunks into lines. A line ends at CR, LF or CRLF, even if a chunk ends between the CR and the LF. */
export function lineParser(onLine: (line: string) => void): Feed {
  let partial = "";
  let wasReturn = false;
  return (chunk) => {
    const lines = (wasReturn ? chunk.replace(/^\n/, "") : chunk).split(/\r\n?|\n/);
    if (chunk) wasReturn = chunk.endsWith("\r");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    for (const line of lines) onLine(line);
  };
}

/**
 * Parses server-sent events. Some servers send a failure as a field named `error`, which becomes an event of that name.
 */
export function eventParser(onEvent: OnEvent): Feed {
  let data: string[] = [];
  let name: string | undefined;
  return lineParser((line) => {
    const [, field, value = ""] = /^\uFEFF?(data|event|error)(?:: ?(.*))?$/s.exec(line) ?? [];
    if (field === "data") data.push(value);
    else if (field === "event") name = value;
    else if (field) onEvent(value, field);
    if (line) return;
    if (data.length > 0) onEvent(data.join("\n"), name);
    data = [];
    name = undefined;
  });
}
