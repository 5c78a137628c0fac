import type { Line } from "../text/line.ts";
import { CallCard } from "./call.ts";
import type { Card } from "./card.ts";

/** Names a row for as long as the width and its card's folding stay the same. */
export interface Place {
  card: number;
  part: number;
  /** -1 is the blank row above a card. */
  row: number;
}

export interface Row {
  place: Place;
  card: Card;
  line: Line;
}

export const START: Place = { card: 0, part: 0, row: -1 };
export const END: Place = { card: Infinity, part: 0, row: 0 };
const BLANK: Line = { spans: [] };

/** Below 0 where `one` is higher up. */
export function comparePlaces(one: Place, other: Place): number {
  return one.card - other.card || one.part - other.part || one.row - other.row;
}

/** The rows from a place on, down (1) or up (-1), laid out only as they are taken. The place itself may be gone. */
export function* rowsFrom(cards: readonly Card[], width: number, from: Place, step: 1 | -1): Generator<Row> {
  for (let index = Math.min(indexFrom(cards, from.card), cards.length - 1); ; index += step) {
    const card = cards[index];
    if (!card) return;
    const { parts } = card;
    const edge = step > 0 ? 0 : parts.length - 1;
    const first = card.id === from.card ? Math.min(from.part, parts.length - 1) : edge;
    for (let part = first; parts[part]; part += step) {
      const lines = parts[part]?.(width) ?? [];
      const top = part === 0 && hasGap(cards[index - 1], card) ? -1 : 0;
      for (let row = step > 0 ? top : lines.length - 1; row >= top && row < lines.length; row += step) {
        const place = { card: card.id, part, row };
        if (comparePlaces(place, from) * step >= 0) yield { place, card, line: lines[row] ?? BLANK };
      }
    }
  }
}

/** It does not depend on whether the card itself is open, so its heading stays put when that changes. */
function hasGap(above: Card | undefined, card: Card): boolean {
  return above !== undefined && !(card instanceof CallCard && above instanceof CallCard && !above.isOpen);
}

/** Of the first card with that id or a later one. */
function indexFrom(cards: readonly Card[], id: number): number {
  let [low, high] = [0, cards.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((cards[middle]?.id ?? id) < id) low = middle + 1;
    else high = middle;
  }
  return low;
}
