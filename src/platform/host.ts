import type { Host, HttpRequest, HttpResponse } from "../core/host.ts";
import { isLoopback } from "../models/connection.ts";

/** The library's `Host`, on this runtime. */
export function createHost(log: (message: string) => void): Host {
  return {
    http,
    log,
    canceller: () => new AbortController(),
    now: () => performance.timeOrigin + performance.now(),
    after(ms, action) {
      const timer = setTimeout(action, Math.min(ms, 2 ** 31 - 1));
      return () => clearTimeout(timer);
    },
  };
}

async function http({ url, ...request }: HttpRequest): Promise<HttpResponse> {
  // The runtime's own timeout would end a model that thinks in silence, and a redirect could carry the key elsewhere.
  const response = await fetch(url, { ...request, timeout: false, redirect: "manual", ...proxyOption(url) });
  return {
    status: response.status,
    header: (name) => response.headers.get(name) ?? undefined,
    body: textOf(response.body),
  };
}

/** The runtime reads the proxy variables, but would send even loopback through a proxy. */
export function proxyOption(url: string): { proxy?: false } {
  return isLoopback(url) ? { proxy: false } : {};
}

export async function* textOf(bytes: ReadableStream<Uint8Array> | null): AsyncGenerator<string> {
  const reader = bytes?.getReader();
  const decoder = new TextDecoder();
  for (let next = await reader?.read(); next && !next.done; next = await reader?.read()) {
    yield decoder.decode(next.value, { stream: true });
  }
}
