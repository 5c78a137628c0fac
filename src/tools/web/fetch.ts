import * as v from "valibot";
import type { ToolOutput } from "#cjh-core";
import { clip, messageOf } from "#cjh-core/toolkit";
import { callService, jsonOf } from "./api.ts";
import { type Content, contentOf, type Reading } from "./content.ts";
import { download } from "./download.ts";
import { type Errand, OutOfTime, startClock } from "./errand.ts";
import { type Network, REAL_NETWORK } from "./route.ts";
import { type Service, service } from "./services.ts";

/** Sites use these statuses to block programs. Firecrawl's browser may still get the page. */
const BLOCKED = [403, 406, 429, 503];
const ERROR_PAGE_CHARS = 1000;

const SCRAPED = v.object({
  data: v.object({
    markdown: v.string(),
    metadata: v.optional(v.object({ statusCode: v.nullish(v.number()) })),
  }),
});

export async function fetchPage(
  first: URL,
  reading: Reading,
  errand: Errand,
  network: Network = REAL_NETWORK,
): Promise<ToolOutput> {
  const clock = startClock(errand);
  const { url, isPublic, reply, failures } = await download(first, errand, clock, network);
  const page: Content | undefined =
    reply &&
    (await clock((signal) => contentOf(reply, url, reading, signal)).catch((error) => {
      throw error instanceof OutOfTime ? new Error(`Reading the page ${error.message}.`) : error;
    }));
  const isError = !reply || reply.status >= 300;
  const moved = url.href === first.href ? [] : [`Redirected to ${url.href}`];
  const output = (content: string, notes: string[]): ToolOutput => ({
    content,
    footer: [...moved, ...notes].map((note) => `[${note}]`).join("\n") || undefined,
    maxChars: errand.config.settings.web_fetch?.max_chars,
  });

  const notes = isError ? [] : [...(page?.notes ?? [])];
  const firecrawl = service(errand.config, "firecrawl");
  if (
    isPublic &&
    firecrawl.configured &&
    (!reply || BLOCKED.includes(reply.status) || (!isError && page?.needsBrowser))
  ) {
    try {
      return output(await scrape(url, firecrawl, errand), ["Fetched by Firecrawl"]);
    } catch (error) {
      errand.signal.throwIfAborted();
      notes.push(`firecrawl: ${messageOf(error)}`);
    }
  }
  if (!isError) return output(page?.text ?? "", notes);
  const problem = reply
    ? `HTTP ${reply.status} from ${url.host}\n${clip(page?.text ?? "", ERROR_PAGE_CHARS)}`.trim()
    : `Could not fetch ${url.href}\n${failures.join("\n")}\nCheck the URL, or try another source.`;
  return { ...output(problem, notes), isError };
}

async function scrape(url: URL, firecrawl: Service, errand: Errand): Promise<string> {
  const reply = await callService(firecrawl, errand, { json: { url: url.href, formats: ["markdown"] } });
  const { markdown, metadata } = jsonOf(reply, SCRAPED).data;
  if ((metadata?.statusCode ?? 200) >= 400) throw new Error(`the site gave it HTTP ${metadata?.statusCode}`);
  if (!markdown.trim()) throw new Error("it found no text");
  return markdown;
}
