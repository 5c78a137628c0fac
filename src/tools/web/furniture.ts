import type { Element } from "@mixmark-io/domino";
import { childrenOf } from "./dom.ts";

const NAVIGATION = /^(nav|navigation|search)$/;
/** These elements are boilerplate outside the main content, but belong to the content when they are inside it. */
const MARGIN = /^(header|footer|aside|banner|contentinfo|complementary)$/;
const CONTENT = /^(main|article)$/;
const FURNITURE_NAME = /(^|[\s_-])(nav|navbar|navigation|menu|sidebar|breadcrumbs?|header|footer|toc|share)($|[\s_-])/i;
/** If less text than this would remain, the navigation is the point of the page and is kept. */
const LEAST_CHARS = 200;

interface Weight {
  chars: number;
  linkChars: number;
  /** Whether the element is or contains something that is never boilerplate. */
  isContent: boolean;
  furniture: { element: Element; chars: number; prose: number }[];
}

/**
 * Removes navigation and other boilerplate from a page, and returns whether there was any. It removes only what it
 * recognises. A reader mode does the opposite, and so loses the code, tables and link lists that reference pages
 * consist of.
 */
export function removeFurniture(root: Element): boolean {
  const { chars, linkChars, furniture } = weigh(root, "page");
  const sum = (key: "chars" | "prose"): number => furniture.reduce((total, each) => total + each[key], 0);
  const left = chars - sum("chars");
  if ((left < LEAST_CHARS && left < chars / 2) || sum("prose") > (chars - linkChars) / 2) return false;
  for (const { element } of furniture) element.remove();
  return sum("chars") > 0;
}

function weigh(element: Element, place: "page" | "margin" | "content"): Weight {
  const tag = element.nodeName.toLowerCase();
  const is = (kind: RegExp): boolean => kind.test(tag) || kind.test(element.getAttribute("role") ?? "");
  const weight: Weight = { chars: 0, linkChars: 0, isContent: /^(pre|th)$/.test(tag), furniture: [] };
  for (let node = element.firstChild; node; node = node.nextSibling) {
    if (node.nodeName === "#text") weight.chars += node.textContent.trim().length;
  }
  const inner = place === "content" || is(CONTENT) ? "content" : is(MARGIN) ? "margin" : place;
  for (const child of childrenOf(element)) {
    const { chars, linkChars, isContent, furniture } = weigh(child, inner);
    weight.chars += chars;
    weight.linkChars += linkChars;
    weight.isContent ||= isContent;
    for (const each of furniture) weight.furniture.push(each);
  }
  if (tag === "a") weight.linkChars = weight.chars;
  const prose = weight.chars - weight.linkChars;
  weight.isContent ||= is(CONTENT) || (tag === "h1" && prose > 0 && element.parentNode?.nodeName !== "A");

  const isLinks = weight.linkChars > prose;
  const name = `${element.getAttribute("id") ?? ""} ${element.getAttribute("class") ?? ""}`;
  const isNamed = /^(div|ul|section)$/.test(tag) && (place === "margin" || FURNITURE_NAME.test(name));
  const isMargin = (is(MARGIN) && (isLinks || prose < LEAST_CHARS)) || (isNamed && isLinks);
  if (!weight.isContent && (is(NAVIGATION) || (isMargin && place !== "content"))) {
    weight.furniture = [{ element, chars: weight.chars, prose }];
  }
  return weight;
}
