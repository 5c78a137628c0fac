import type { Listed } from "../../../../store/sessions/catalogue.ts";
import { api } from "../api/rest.ts";
import { redraw } from "./redraw.ts";
import { complain } from "./view.ts";

const PAGE = 60;
const PAUSE_MS = 150;

export type SessionListItem = Listed & { busy?: boolean };

/** The stored sessions, the newest first, as far as they have been scrolled to. */
export const list = { words: "", sessions: [] as SessionListItem[], total: 0, isLoaded: false };

/** Only the answer to the newest request counts. */
let asked = 0;
let isLoading = false;
let pause: number | undefined;

async function load(offset: number, limit: number): Promise<void> {
  const own = ++asked;
  const query = new URLSearchParams({ q: list.words, offset: `${offset}`, limit: `${limit}` });
  isLoading = true;
  // The header says so already when the server is away.
  const answer = await api<{ sessions: SessionListItem[]; total: number }>("GET", `sessions?${query}`).catch(
    () => undefined,
  );
  if (own !== asked) return;
  isLoading = false;
  if (!answer) return;
  const byId = new Map([...list.sessions.slice(0, offset), ...answer.sessions].map((each) => [each.id, each]));
  Object.assign(list, { sessions: [...byId.values()], total: answer.total, isLoaded: true });
  redraw();
}

/** Calls that come close together are one request. */
export function refreshList(limit = Math.max(PAGE, list.sessions.length)): void {
  clearTimeout(pause);
  pause = window.setTimeout(() => load(0, limit), list.isLoaded ? PAUSE_MS : 0);
}

export function loadMore(): void {
  if (!isLoading && list.sessions.length < list.total) void load(list.sessions.length, PAGE);
}

export function search(words: string): void {
  list.words = words;
  refreshList(PAGE);
}

export function rename(id: string, title: string): void {
  list.sessions = list.sessions.map((each) => (each.id === id && title.trim() ? { ...each, title } : each));
  api("PATCH", `sessions/${encodeURIComponent(id)}`, { title })
    .catch(complain)
    .then(() => refreshList());
}

export function remove(id: string): void {
  api("DELETE", `sessions/${encodeURIComponent(id)}`).then(() => refreshList(), complain);
}
