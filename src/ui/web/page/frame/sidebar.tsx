import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { IconButton } from "../parts/buttons.tsx";
import { useBorrowedFocus } from "../parts/focus.ts";
import { Icon } from "../parts/icon.tsx";
import { command } from "../state/actions.ts";
import { open } from "../state/connection.ts";
import { session } from "../state/session.ts";
import { list, loadMore, type SessionListItem, search } from "../state/session-list.ts";
import { newTitle } from "../state/title.ts";
import { isNarrow, show } from "../state/view.ts";
import { nextShade, shade } from "../theme/theme.ts";
import { SessionRow } from "./session-row.tsx";

const DAY_MS = 86_400_000;
const NEAR_END_PX = 300;

export function Sidebar(): VNode {
  const panel = useBorrowedFocus<HTMLElement>(isNarrow());
  const rows = useMemo(() => rowsOf(list.sessions), [list.sessions, session.id]);
  const onScroll = ({ currentTarget: { scrollHeight, scrollTop, clientHeight } }: { currentTarget: Element }): void => {
    if (scrollHeight - scrollTop - clientHeight < NEAR_END_PX) loadMore();
  };
  return (
    <aside class="sidebar" ref={panel} tabIndex={-1} aria-label="Sidebar">
      <div class="top">
        <span class="brand">
          <Icon name="star" />
          cjh
        </span>
        <IconButton icon="sidebar" label="Hide sessions" onClick={() => show({ sidebar: false })} />
      </div>
      <button type="button" class="button new" onClick={() => open()}>
        <Icon name="plus" />
        {newTitle()}
      </button>
      <label class="search">
        <Icon name="search" />
        <input
          id="search"
          type="search"
          placeholder="Search"
          aria-label="Search sessions"
          maxLength={500}
          autocomplete="off"
          value={list.words}
          onInput={({ currentTarget }) => search(currentTarget.value)}
        />
      </label>
      <nav aria-label="Sessions" onScroll={onScroll}>
        {rows}
        {list.isLoaded && list.total === 0 && (
          <p class="none">{list.words ? "No session has that." : "Your sessions will be here."}</p>
        )}
        {list.sessions.length < list.total && (
          <button type="button" class="more" onClick={loadMore}>
            Show more
          </button>
        )}
      </nav>
      <footer>
        <button type="button" class="pill" onClick={() => command("/settings")}>
          <Icon name="sliders" />
          Settings
        </button>
        <IconButton icon="theme" label="Theme" onClick={() => command("/theme")} />
        <IconButton icon={shade()} label={`Light or dark: ${shade()}`} onClick={nextShade} />
      </footer>
    </aside>
  );
}

/** One flat list, so that a row keeps its state when it moves under another heading. */
function rowsOf(sessions: SessionListItem[]): VNode[] {
  const midnight = new Date().setHours(0, 0, 0, 0);
  let last = "";
  return sessions.flatMap((stored) => {
    const period = periodOf(stored.at, midnight);
    const heading = period === last ? [] : [<h2 key={`before ${stored.id}`}>{period}</h2>];
    last = period;
    return [...heading, <SessionRow key={stored.id} stored={stored} isCurrent={stored.id === session.id} />];
  });
}

const MONTH = new Intl.DateTimeFormat("en", { month: "long", year: "numeric" });

function periodOf(at: number, midnight: number): string {
  if (at >= midnight) return "Today";
  if (at >= midnight - DAY_MS) return "Yesterday";
  return at >= midnight - 7 * DAY_MS ? "Last 7 days" : MONTH.format(at);
}
