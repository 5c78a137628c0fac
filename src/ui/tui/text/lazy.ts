let loaded = 0;

/** Rises with each library that arrives, which makes all layouts before it stale. */
export function librariesLoaded(): number {
  return loaded;
}

/** A getter that starts to load at its first call. Until that is done it gives nothing, and will call `onLoad`. */
export function lazy<T>(load: () => Promise<T>): (onLoad: () => void) => T | undefined {
  const waiting = new Set<() => void>();
  let library: T | undefined;
  const start = async (): Promise<void> => {
    library = await load();
    loaded++;
    for (const onLoad of waiting) onLoad();
    waiting.clear();
  };
  return (onLoad) => {
    if (library) return library;
    if (waiting.size === 0) void start();
    waiting.add(onLoad);
    return undefined;
  };
}
