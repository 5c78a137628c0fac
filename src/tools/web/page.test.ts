import { expect, test } from "bun:test";
import fc from "fast-check";
import iconv from "iconv-lite";
import { extractContent } from "./content.ts";

const read = (body, contentType = "text/html", reading = {}) =>
  extractContent(
    { status: 200, contentType, bytes: Buffer.from(body), isTruncated: false },
    new URL("https://docs.example/guide/a.html"),
    reading,
    new AbortController().signal,
  );
const markdown = async (html) => (await read(html)).text;
const PROSE = "Install the package first. ".repeat(12).trim();

test("keeps the content, and says that it left out what surrounds it", async () => {
  const html = `<title>Setup | Docs</title><style>p{}</style><header><a href="/"><h1>Docs</h1></a></header>
    <nav><a href="/x">Menu</a></nav><div class="left-sidebar"><a href="/y">Elsewhere</a></div>
    <article><header><h1>Setup<a href="#setup">¶</a></h1></header><p>${PROSE}<aside>Mind the gap.</aside></article>
    <div class="comments">It worked.</div><footer>© Docs</footer><script>track()</script>`;
  expect(await read(html)).toMatchObject({
    text: `# Setup\n\n${PROSE}\n\nMind the gap.\n\nIt worked.`,
    notes: [expect.stringContaining("whole:true")],
  });
  expect((await read(html, "text/html", { whole: true })).text).toMatch(/Menu.*Elsewhere.*Install.*© Docs/s);
});

test("keeps navigation where that is all there is, or where it holds the content", async () => {
  expect(await markdown(`<h1>Index</h1><nav><a href="b.html">Next part</a></nav>`)).toContain("Next part");
  expect(await markdown(`<p>${PROSE}</p><nav><p>Unclosed. ${PROSE}`)).toContain("Unclosed");
  expect(await markdown(`<p>${PROSE}</p><aside><pre>npm i</pre></aside>`)).toContain("npm i");
});

test("links are absolute, and text is not escaped", async () => {
  const html = `<base href="/v2/"><p>snake_case * [1] x<sup>2</sup> <a href="b?x=1&amp;y=2">B</a> <a href="javascript:go()">Go</a>
    <img src="i.png" alt="Chart"><img src="pixel.gif"> <img alt="Dot" src="data:image/png;base64,AAAA">`;
  expect(await markdown(html)).toBe(
    "snake_case * [1] x^2 [B](https://docs.example/v2/b?x=1&y=2) Go ![Chart](https://docs.example/v2/i.png) ![Dot]",
  );
});

test("code keeps its lines, indentation and language", async () => {
  const html = `<div class="highlight-python"><pre><button>Copy</button><span>if a &lt; b:</span><br>    go()\n\n\n\`\`\`</pre></div>
    <ol start="3"><li>Run<pre><code class="language-sh"><div>cd a</div><div>  ls</div></code></pre><li>Done</ol>`;
  expect(await markdown(html)).toBe(
    "````python\nif a < b:\n    go()\n\n\n```\n````\n\n3. Run\n\n   ```sh\n   cd a\n     ls\n   ```\n4. Done",
  );
});

test("code inside a link, or beside other code, keeps its lines", async () => {
  const html = '<a href="/x"><pre><code>a\nb</code><code>c</code></pre></a>';
  expect(await markdown(html)).toBe("```\na\nb\nc\n```\nhttps://docs.example/x");
});

test("a table keeps its columns, and one that only lays out a page is unwrapped", async () => {
  const table = `<table><caption>Flags</caption><tr><td>名<td colspan=2>Use<tr><td rowspan=2>a<td><td>x|y<tr><td>1<br>2<td>3</table>`;
  const expected = "Flags\n\n| 名 | Use |  |\n|-|-|-|\n| a |  | x\\|y |\n|  | 1 2 | 3 |";
  expect(await markdown(table)).toBe(expected);
  expect(await markdown(`<table><tr><td>Left<td>${table}</table>`)).toBe(`Left\n\n${expected}`);
});

test("no word of an article is lost, however its tags nest", async () => {
  const tags =
    "p div span b a ul ol li table tr td th caption pre code h2 blockquote aside footer details noscript dl dd";
  const piece = fc.tuple(fc.constantFrom("<", "<", "</"), fc.constantFrom(...tags.split(" ")));
  const property = fc.asyncProperty(fc.array(piece, { maxLength: 30, size: "max" }), async (pieces) => {
    const text = await markdown(`<article>${pieces.map(([open, tag], i) => `${open}${tag}>w${i}w `).join("")}`);
    for (const i of pieces.keys()) expect(text).toContain(`w${i}w`);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("the charset comes from the byte-order mark, the header or a meta tag, in that order", async () => {
  const gbk = (html) => iconv.encode(html, "gbk");
  const pages = [
    read("\uFEFF<p>中文", "text/html; charset=gbk"),
    read(iconv.encode("中文", "utf-16le", { addBOM: true }), "text/plain"),
    read(gbk("<meta charset=utf-8><p>中文"), 'Text/HTML; Charset="GB2312"'),
    read(gbk(`<!--${" ".repeat(2000)}--><meta http-equiv=Content-Type content="text/html; charset=gbk"><p>中文`)),
    read(iconv.encode("<html><meta charset=big5><p>中文", "big5"), ""),
    read("<p>中文", "text/html; charset=nonsense"),
    read(gbk("中文"), "text/plain", { encoding: "GBK" }),
  ];
  expect((await Promise.all(pages)).map(({ text }) => text)).toEqual(pages.map(() => "中文"));
  expect((await read(gbk("<p>中文"))).notes.join()).toContain("give encoding");
  await expect(read("a", "text/plain", { encoding: "nonsense" })).rejects.toThrow("is unknown");
});

test("other text passes as it is, and a binary file is named", async () => {
  const text = '{"a":  "<meta charset=gbk><b>中文</b>"}\n';
  for (const type of ["application/json", "text/markdown", "application/octet-stream"])
    expect((await read(text, type)).text).toBe(text);
  expect((await read("\x01\0\x02", "application/octet-stream")).text).toStartWith(
    "A binary file (application/octet-stream)",
  );
});

test("says where a page needs a browser, leads on, or nests too deep", async () => {
  expect(await read("<title>App</title><div id=app></div><script src=a.js></script>")).toMatchObject({
    text: "# App",
    needsBrowser: true,
  });
  expect((await read("<meta http-equiv=Refresh content='0; URL=b.html'>")).notes.join()).toContain(
    "https://docs.example/guide/b.html",
  );
  const deep = `${"<div>".repeat(200_000)}end`;
  expect(await read(deep)).toMatchObject({ text: deep, notes: [expect.stringContaining("512")] });
});

test("a small page that would convert to gigabytes is given as its HTML", async () => {
  const html = `<base href="/${"a".repeat(1e6)}/">${"<a href=x>x</a>".repeat(2000)}`;
  expect(await read(html)).toMatchObject({ text: html, notes: [expect.stringContaining("too large")] });
});
