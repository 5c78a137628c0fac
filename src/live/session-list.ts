import { listSessions } from "../store/sessions/catalogue.ts";

/** A line for each stored session, the newest first. */
export async function sessionList(configFolder: string, { most = Infinity, json = false }): Promise<string> {
  const lines: string[] = [];
  if (json) return JSON.stringify(await Array.fromAsync(listSessions(configFolder)));
  for await (const { id, at, title, cwd, parent } of listSessions(configFolder)) {
    const when = new Date(at).toLocaleString("sv-SE", { dateStyle: "short", timeStyle: "short" });
    lines.push(`${id}  ${when}  ${title}  (${cwd}${parent ? `, forked from ${parent}` : ""})`);
    if (lines.length >= most) break;
  }
  return lines.join("\n") || "There are no sessions yet.";
}
