import { isUtf8 } from "node:buffer";
import type { SpecialTokens } from "../chat/template.ts";
import type { LlamaModel, TokenId } from "./node-llama-cpp.ts";

/** GGUF's token types. */
const [CONTROL, USER_DEFINED, BYTE] = [3, 4, 6];
/**
 * A Unicode noncharacter, inserted into text that only looks like a special token. A prompt is split at each one before
 * it is tokenized, so that such text stays ordinary text.
 */
const BREAK = "\uFDD0";

/** GPT-2 vocabularies write a printable byte as itself, and these other bytes as the characters from U+0100 on. */
const UNPRINTABLE = [...Array(256).keys()].filter(
  (byte) => byte <= 0x20 || (byte >= 0x7f && byte <= 0xa0) || byte === 0xad,
);

/** Converts between text and a model's tokens. */
export class Vocabulary implements SpecialTokens {
  readonly bos: string;
  readonly eos: string;
  readonly #model: LlamaModel;
  readonly #texts: string[];
  readonly #types: number[];
  readonly #isByteLevel: boolean;
  /** The tokens that give a conversation its structure, such as `<|im_end|>`. */
  readonly #specialTokens = new Set<TokenId>();
  readonly #specialTokenStart: RegExp;

  constructor(model: LlamaModel, template: string) {
    const { model: kind, tokens, token_type = [] } = model.fileInfo.metadata.tokenizer.ggml;
    this.#model = model;
    this.#texts = tokens;
    this.#types = token_type;
    this.#isByteLevel = kind === "gpt2";
    this.bos = model.tokens.bosString ?? "";
    this.eos = model.tokens.eosString ?? "";
    const patterns: string[] = [];
    for (let token = 0; token < token_type.length; token++) {
      const text = tokens[token] ?? "";
      const isSpecial =
        token_type[token] === CONTROL || (token_type[token] === USER_DEFINED && template.includes(text));
      if (!isSpecial || text.trim().length < 2) continue;
      this.#specialTokens.add(token);
      patterns.push(RegExp.escape(text));
    }
    this.#specialTokenStart = new RegExp(`(?=${patterns.join("|") || BREAK}).`, "gsu");
  }

  /** Escapes special tokens, so that a file or a message that contains `<|im_end|>` cannot end the turn. */
  readonly escapeSpecialTokens = (text: string): string => text.replace(this.#specialTokenStart, `$&${BREAK}`);

  /** Tokenizes a whole prompt, and adds the BOS token if the model needs it. */
  tokenize(text: string): TokenId[] {
    const { bos, shouldPrependBosToken } = this.#model.tokens;
    const [start = "", ...rest] = text.split(BREAK);
    const tokens = [...this.#model.tokenize(start, true), ...rest.flatMap((piece) => this.tokenizeContinuation(piece))];
    return shouldPrependBosToken && bos !== null && tokens[0] !== bos ? [bos, ...tokens] : tokens;
  }

  /** Tokenizes text that follows other text, so no leading space is added. */
  tokenizeContinuation(text: string): TokenId[] {
    return this.#model.tokenize(text, true, this.#isByteLevel ? undefined : "trimLeadingSpace");
  }

  /** Tokenizes up to the last special token. Text that is appended later cannot change these tokens. */
  tokenizeStablePrefix(text: string): TokenId[] {
    const tokens = this.tokenize(text);
    return tokens.slice(0, tokens.findLastIndex((token) => this.#specialTokens.has(token)) + 1);
  }

  /**
   * Decodes one token. node-llama-cpp's detokenizer is not used, because for some models it drops spaces before
   * punctuation, which would change code.
   */
  bytesOf(token: TokenId): Uint8Array {
    const [text = "", type] = [this.#texts[token], this.#types[token]];
    if (type === BYTE) return Uint8Array.of(Number(text.slice(1, -1)));
    if (type === CONTROL || (type === USER_DEFINED && (this.#isByteLevel || this.#specialTokens.has(token))))
      return Buffer.from(text);
    if (!this.#isByteLevel) return Buffer.from(text.replaceAll("▁", " "));
    return Uint8Array.from(text, (char) => UNPRINTABLE[char.charCodeAt(0) - 0x100] ?? char.charCodeAt(0));
  }

  /**
   * Whether repetition penalties apply to a token. Penalizing a special token could stop a reply from ending, and
   * penalizing part of a UTF-8 character would corrupt later characters.
   */
  mayPenalize(token: TokenId): boolean {
    return !this.#specialTokens.has(token) && isUtf8(this.bytesOf(token));
  }
}
