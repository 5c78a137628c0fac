// Types for the parts of node-llama-cpp that cjh uses. The package is installed on first use, so its own types are not
// available at build time.

export type TokenId = number;
export type Gpu = "cuda" | "vulkan" | "metal" | false;

export interface NodeLlamaCpp {
  getLlama(options: {
    gpu: Gpu;
    build: "never";
    progressLogs: false;
    maxThreads?: number;
    logLevel: "warn";
    logger(level: string, message: string): void;
  }): Promise<Llama>;
  getLlamaGpuTypes(include: "supported"): Promise<Gpu[]>;
  GgufInsights: { prototype: Record<`estimate${"Model" | "Context"}ResourceRequirements${"" | "V2"}`, unknown> };
  LlamaGrammarEvaluationState: new (options: { model: LlamaModel; grammar: object }) => object;
}

export interface Llama {
  readonly gpu: Gpu;
  readonly cpuMathCores: number;
  createGrammar(options: { grammar: string }): Promise<object>;
  loadModel(options: {
    modelPath: string;
    gpuLayers: number | "auto";
    loadSignal: AbortSignal;
    onLoadProgress(fraction: number): void;
  }): Promise<LlamaModel>;
}

export interface LlamaModel {
  readonly gpuLayers: number;
  readonly trainContextSize: number;
  readonly tokens: {
    bos: TokenId | null;
    bosString: string | null;
    eosString: string | null;
    shouldPrependBosToken: boolean;
  };
  readonly fileInfo: {
    metadata: {
      tokenizer: { chat_template?: string; ggml: { model: string; tokens: string[]; token_type?: number[] } };
    };
  };
  readonly fileInsights: { totalLayers: number };
  tokenize(text: string, specialTokens: boolean, options?: "trimLeadingSpace"): TokenId[];
  isEogToken(token: TokenId): boolean;
  createContext(options: {
    contextSize: number | { min: number; max: number };
    batchSize: number;
    threads: number;
    batching: { dispatchSchedule(): void };
    experimentalKvCacheKeyType: string;
    experimentalKvCacheValueType: string;
  }): Promise<LlamaContext>;
  dispose(): Promise<void>;
}

export interface LlamaContext {
  readonly contextSize: number;
  readonly batchSize: number;
  readonly stateSize: number;
  getSequence(options: { checkpoints: { max: number; interval: false } }): LlamaSequence;
  dispose(): Promise<void>;
}

export interface LlamaSequence {
  readonly contextTokens: TokenId[];
  readonly nextTokenIndex: number;
  /** True for a recurrent model, which cannot erase its last tokens and can only go back to a checkpoint. */
  readonly needsCheckpoints: boolean;
  takeCheckpoint(): Promise<void>;
  getRestoreToPrefixIndexEvaluationSize(index: number): number;
  eraseContextTokenRanges(ranges: { start: number; end: number }[]): Promise<void>;
  evaluateWithoutGeneratingNewTokens(tokens: TokenId[]): Promise<void>;
  /** Tokens passed to the generator's `next` replace the token that it yielded last. */
  evaluate(tokens: TokenId[], sampling: Sampling): AsyncGenerator<TokenId, void, TokenId[] | undefined>;
  saveStateToFile(path: string): Promise<{ fileSize: number }>;
  loadStateFromFile(path: string, risk: { acceptRisk: true }): Promise<void>;
}

export interface Sampling {
  temperature: number;
  topK: number;
  topP: number;
  seed: number;
  repeatPenalty?: {
    punishTokens(): TokenId[];
    maxPunishTokens: number;
    penalty: number;
    frequencyPenalty: number;
    presencePenalty: number;
  };
  grammarEvaluationState(): object | undefined;
}
