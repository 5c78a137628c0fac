// The published types of these two need the DOM's globals, which the rest of cjh must not see.

declare module "@mixmark-io/domino" {
  export interface Node {
    readonly nodeName: string;
    readonly nodeType: number;
    readonly parentNode: Element | null;
    readonly firstChild: Node | null;
    readonly nextSibling: Node | null;
    textContent: string;
  }
  export interface Element extends Node {
    readonly firstElementChild: Element | null;
    readonly lastElementChild: Element | null;
    readonly nextElementSibling: Element | null;
    readonly previousElementSibling: Element | null;
    getAttribute(name: string): string | null;
    setAttribute(name: string, value: string): void;
    matches(selector: string): boolean;
    querySelector(selector: string): Element | undefined;
    querySelectorAll(selector: string): ArrayLike<Element>;
    remove(): void;
  }
  export function createIncrementalHTMLParser(): {
    end(html: string): void;
    /** Returns true if it paused before the end of the input. */
    process(shouldPause: () => boolean): boolean;
    document(): { documentElement: Element | null };
  };
}

declare module "turndown" {
  import type { Element } from "@mixmark-io/domino";

  type Replacement = (content: string, node: Element) => string;
  export default class Turndown {
    constructor(options: Record<string, string>);
    addRule(name: string, rule: { filter: string[]; replacement: Replacement }): void;
    escape: (text: string) => string;
    turndown(root: Element): string;
  }
}
