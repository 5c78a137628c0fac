import { shellKind } from "../../platform/system-shell.ts";

const PIECE = /\$\{([\w-]+)\}|\$SKILL_DIR\b|\\.|\$\(\(|\$\(|<<-?\s*\w+.*|(?<=^|\s)#[^\n'"]*[a-z]'[a-z][^\n]*|./gs;

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/**
 * Fills in a command template from a skill or a workflow. The value of each `${argument}` is passed in a shell
 * variable, so it stays one word and is never run as code, however the template quotes it. The command runs in a
 * subshell, which leaves the session's shell unchanged.
 */
export function commandWith(template: string, values: Record<string, string>, skillFolder?: string): string {
  // PowerShell's quoting differs from bash's, so a value could become code there.
  if (shellKind() === "powershell") throw new Error("This command is written for bash. Install Git for Windows.");
  const names = Object.keys(values);
  const open: string[] = [];
  const command = template.trim().replace(PIECE, (piece: string, name: string | undefined): string => {
    const inner = open.at(-1);
    if (piece.startsWith("<<") && inner !== "'" && inner !== '"') return inHereDocument(piece, names);
    if (/^\$\{?SKILL_DIR/.test(piece) && inner !== '"' && inner !== "'") return `"${piece}"`;
    const at = names.indexOf(name ?? "");
    if (at >= 0) {
      // In arithmetic, bash evaluates even a variable's value as code.
      if (
        (open.includes("((") || /\[\[.*-(eq|ne|[lg][te])\b|\blet\b/.test(template)) &&
        !/^-?\d*$/.test(values[name ?? ""] ?? "")
      )
        throw new Error(`${name} must be a whole number.`);
      return inner === '"' || inner === "(("
        ? `\${cjh_${at}}`
        : inner === "'"
          ? `'"\${cjh_${at}}"'`
          : `"\${cjh_${at}}"`;
    }
    if (piece === inner || (piece === ")" && inner?.startsWith("(")) || (inner === "'" && piece === "\\'")) open.pop();
    else if (inner !== "'" && piece.startsWith("$(")) open.push(...(piece === "$((" ? ["(", "(("] : ["("]));
    else if (inner !== "'" && inner !== '"' && /^['"(]$/.test(piece)) open.push(piece);
    return piece;
  });
  const settings = [
    ...(skillFolder === undefined ? [] : [`SKILL_DIR=${quoted(skillFolder)}`]),
    ...names.map((name, at) => `cjh_${at}=${quoted(values[name] ?? "")}`),
  ];
  return `(${settings.join(" ")}\n${command}\n)`;
}

function inHereDocument(text: string, names: string[]): string {
  return text.replace(/\$\{([\w-]+)\}/g, (all, name: string) =>
    names.includes(name) ? `\${cjh_${names.indexOf(name)}}` : all,
  );
}
