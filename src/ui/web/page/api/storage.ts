// A browser may forbid storage, or have none left. The page then works, and only remembers less.

type Place = "localStorage" | "sessionStorage";

export function recall(name: string, place: Place = "localStorage"): string | undefined {
  try {
    return window[place].getItem(`cjh.${name}`) ?? undefined;
  } catch {
    return undefined;
  }
}

export function remember(name: string, value: string, place: Place = "localStorage"): void {
  try {
    window[place].setItem(`cjh.${name}`, value);
  } catch {}
}
