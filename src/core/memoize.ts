/** Messages and calls never change, and each request repeats the last, so what is made of one is made only once. */
export function memoizeWeak<K extends object, T>(compute: (key: K) => T): (key: K) => T {
  const cache = new WeakMap<K, T>();
  return (key) => {
    const value = cache.get(key) ?? compute(key);
    cache.set(key, value);
    return value;
  };
}
