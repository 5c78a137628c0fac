// The highlighter's types bring in the browser's, whose streams lack what Bun's have.
interface ReadableStream {
  text(): Promise<string>;
}
