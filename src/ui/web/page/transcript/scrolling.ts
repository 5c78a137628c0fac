import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** A scroll position this close to the end counts as the end. */
const NEAR_PX = 32;

interface Following {
  scroller: RefObject<HTMLDivElement | null>;
  isFollowing: boolean;
  follow(): void;
}

/** Keeps the end of a growing list in view, until the user scrolls up or unfolds something. */
export function useFollowing(): Following {
  const scroller = useRef<HTMLDivElement>(null);
  const [isFollowing, setFollowing] = useState(true);
  const follow = useRef(() => {});
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element?.firstElementChild) return undefined;
    let [follows, top] = [true, 0];
    const set = (value: boolean): void => {
      follows = value;
      setFollowing(value);
    };
    const below = (): number => element.scrollHeight - element.scrollTop - element.clientHeight;
    follow.current = () => {
      set(true);
      element.scrollTop = element.scrollHeight;
      top = element.scrollTop;
    };
    element.onscroll = () => {
      if (element.scrollTop < top && below() > 2) set(false);
      else if (below() < NEAR_PX) set(true);
      top = element.scrollTop;
    };
    element.onclick = ({ target }) => {
      if (target instanceof Element && target.closest("[aria-expanded=false], .more")) set(false);
    };
    const sizes = new ResizeObserver(() => (follows || below() <= 2) && follow.current());
    sizes.observe(element);
    sizes.observe(element.firstElementChild);
    return () => sizes.disconnect();
  }, []);
  return { scroller, isFollowing, follow: () => follow.current() };
}
