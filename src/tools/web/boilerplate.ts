import type { Element } from "@mixmark-io/domino";
import { childrenOf } from "./dom.ts";

const NAVIGATION = /^(nav|navigation|search)$/;
/** These elements are boilerplate outside the main content, but belong to the content when they are inside it. */
const PERIPHERAL = /^(header|footer|aside|banner|contentinfo|complementary)$/;
const CONTENT = /^(main|article)$/;
const BOILERPLATE_NAME =
  /(^|[\s_-])(nav|navbar|navigation|menu|sidebar|breadcrumbs?|header|footer|toc|share)($|[\s_-])/i;
/** If less text than this would remain, the navigation is the point of the page and is kept. */
const MIN_CONTENT_CHARS = 200;

interface TextStats {
  chars: number;
  linkChars: number;
  /** Whether the element is or contains something that is never boilerplate. */
  isContent: boolean;
  boilerplate: { element: Element; chars: number; prose: number }[];
}

/**
 * Removes navigation and other boilerplate from a page, and returns whether there was any. It removes only what it
 * recognises. A reader mode does the opposite, and so loses the code, tables and link lists that reference pages
 * consist of.
 */
export function removeBoilerplate(root: Element): boolean {
  const { chars, linkChars, boilerplate } = measure(root, "page");
  const sum = (key: "chars" | "prose"): number => boilerplate.reduce((total, each) => total + each[key], 0);
  const left = chars - sum("chars");
  if ((left < MIN_CONTENT_CHARS && left < chars / 2) || sum("prose") > (chars - linkChars) / 2) return false;
  for (const { element } of boilerplate) element.remove();
  return sum("chars") > 0;
}

function measure(element: Element, place: "page" | "margin" | "content"): TextStats {
  const tag = element.nodeName.toLowerCase();
  const is = (kind: RegExp): boolean => kind.test(tag) || kind.test(element.getAttribute("role") ?? "");
  const stats: TextStats = { chars: 0, linkChars: 0, isContent: /^(pre|th)$/.test(tag), boilerplate: [] };
  for (let node = element.firstChild; node; node = node.nextSibling) {
    if (node.nodeName === "#text") stats.chars += node.textContent.trim().length;
  }
  const inner = place === "content" || is(CONTENT) ? "content" : is(PERIPHERAL) ? "margin" : place;
  for (const child of childrenOf(element)) {
    const { chars, linkChars, isContent, boilerplate } = measure(child, inner);
    stats.chars += chars;
    stats.linkChars += linkChars;
    stats.isContent ||= isContent;
    for (const each of boilerplate) stats.boilerplate.push(each);
  }
  if (tag === "a") stats.linkChars = stats.chars;
  const prose = stats.chars - stats.linkChars;
  stats.isContent ||= is(CONTENT) || (tag === "h1" && prose > 0 && element.parentNode?.nodeName !== "A");

  const isLinks = stats.linkChars > prose;
  const name = `${element.getAttribute("id") ?? ""} ${element.getAttribute("class") ?? ""}`;
  const isNamed = /^(div|ul|section)$/.test(tag) && (place === "margin" || BOILERPLATE_NAME.test(name));
  const isPeripheral = (is(PERIPHERAL) && (isLinks || prose < MIN_CONTENT_CHARS)) || (isNamed && isLinks);
  if (!stats.isContent && (is(NAVIGATION) || (isPeripheral && place !== "content"))) {
    stats.boilerplate = [{ element, chars: stats.chars, prose }];
  }
  return stats;
}
