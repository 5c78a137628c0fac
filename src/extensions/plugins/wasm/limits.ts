const MEGABYTE = 1024 * 1024;
const PAGES_PER_MEGABYTE = 16;
const MEMORY_SECTION = 5;
/** Extra room for the module's compiled code, its tables and the buffers of its system calls. */
const SPARE_MEGABYTES = 256;
/** The parent process enforces the time limit. The watchdog's later deadline applies if the parent has died. */
const GRACE_SECONDS = 2;

/** Always writes five bytes, since LEB128 allows padding. */
const encodeLeb128 = (value: number): number[] =>
  [0, 7, 14, 21, 28].map((shift) => ((value >>> shift) & 127) | (shift < 28 ? 128 : 0));

/** Rewrites the module to declare a maximum memory size, so that the engine itself refuses to grow past it. */
export function withMemoryLimit(module: Buffer, megabytes: number): Buffer<ArrayBuffer> {
  if (module.toString("latin1", 0, 8) !== "\0asm\x01\0\0\0")
    throw new Error("it is not a WebAssembly module. Build it for WASI preview 1, and not as a component");
  let at = 8;
  const readLeb128 = (): number => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = module.readUInt8(at++);
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  };
  while (at < module.length) {
    const [start, id, size] = [at, readLeb128(), readLeb128()];
    const end = at + size;
    if (id === MEMORY_SECTION) {
      const [count, flags, minimum] = [readLeb128(), readLeb128(), readLeb128()];
      if (count !== 1 || flags > 1) throw new Error("it must have one memory, of 32 bits and not shared");
      const maximum = Math.min(flags ? readLeb128() : Infinity, megabytes * PAGES_PER_MEGABYTE);
      if (minimum > maximum)
        throw new Error(`it starts with more memory than its limit of ${megabytes} MB (memory_mb)`);
      const body = [1, 1, ...encodeLeb128(minimum), ...encodeLeb128(maximum)];
      return Buffer.concat([module.subarray(0, start), Buffer.from([id, body.length, ...body]), module.subarray(end)]);
    }
    at = end;
  }
  throw new Error("it has no memory of its own");
}

/**
 * Kills this process if it uses too much memory or time. Tables and garbage-collected values are outside the module's
 * linear memory, so its maximum does not limit them. A module never yields, so the watchdog is a thread.
 */
export function startWatchdog(megabytes: number, seconds: number): Promise<unknown> {
  const maximum = process.memoryUsage.rss() + (megabytes + SPARE_MEGABYTES) * MEGABYTE;
  const script = `
    const end = Date.now() + ${(seconds + GRACE_SECONDS) * 1000};
    postMessage("ready");
    while (Date.now() < end && process.memoryUsage.rss() < ${maximum}) Bun.sleepSync(5);
    try {
      if (Date.now() < end) require("node:fs").writeSync(2, "The module passed its limit of ${megabytes} MB (memory_mb).");
    } finally {
      process.kill(process.pid, "SIGKILL");
    }`;
  const worker = new Worker(URL.createObjectURL(new Blob([script])));
  return new Promise((resolve, reject) => {
    worker.onmessage = resolve;
    worker.onerror = ({ message }) => reject(new Error(message));
  });
}
