import type { Element } from "@mixmark-io/domino";
import { childrenOf } from "./dom.ts";

const NAVIGATION = /^(nav|navigation|search)$/;
/** Around the content these are the site's; inside it, they are its own. */
const MARGIN = /^(header|footer|aside|banner|contentinfo|complementary)$/;
const CONTENT = /^(main|article)$/;
const FURNITURE_NAME = /(^|[\s_-])(nav|navbar|navigation|menu|sidebar|breadcrumbs?|header|footer|toc|share)($|[\s_-])/i;
/** With less text than this left, the navigation is what the page is for. */
const LEAST_CHARS = 200;

interface Weight {
  chars: number;
  linkChars: number;
  /** It is or holds what is never furniture. */
  isContent: boolean;
  furniture: { element: Element; chars: number; prose: number }[];
}

/**
 * Removes what surrounds a page's content, and says whether there was any. It names what goes and keeps all else, where
 * a reader mode picks what stays and loses the code, tables and lists of links that reference pages are made of.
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
