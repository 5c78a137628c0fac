import { createIncrementalHTMLParser, type Element } from "@mixmark-io/domino";

/** Browsers have the same limit. The parser's time grows with the square of the depth. */
const MAX_DEPTH = 512;
const STEPS_PER_YIELD = 5000;

/** Thrown for a page that would take too long to convert. */
export class PageTooComplexError extends Error {}

/**
 * Returns the `html` element. Parsing yields regularly, so that a large page blocks neither the screen nor
 * cancellation.
 */
export async function parseHtml(html: string, signal: AbortSignal): Promise<Element> {
  const parser = createIncrementalHTMLParser();
  parser.end(html);
  for (let steps = 0; ; ) {
    const hasMore = parser.process(() => ++steps % STEPS_PER_YIELD === 0);
    const root = parser.document().documentElement;
    if (root && isTooDeep(root, hasMore))
      throw new PageTooComplexError(`The page nests more than ${MAX_DEPTH} elements deep`);
    if (root && !hasMore) return root;
    await new Promise(setImmediate);
    signal.throwIfAborted();
  }
}

/** During parsing only the last branch of the tree grows, so `lastOnly` checks just that branch. */
function isTooDeep(element: Element, lastOnly: boolean, depth = 1): boolean {
  if (depth > MAX_DEPTH) return true;
  for (let child = element.lastElementChild; child; child = lastOnly ? null : child.previousElementSibling) {
    if (isTooDeep(child, lastOnly, depth + 1)) return true;
  }
  return false;
}

export function childrenOf(element: Element): Element[] {
  const children: Element[] = [];
  for (let child = element.firstElementChild; child; child = child.nextElementSibling) children.push(child);
  return children;
}

export function queryAll(root: Element, selector: string): Element[] {
  return Array.from(root.querySelectorAll(selector));
}
