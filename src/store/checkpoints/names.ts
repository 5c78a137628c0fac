import { isUtf8 } from "node:buffer";
import { readdirSync, readlinkSync } from "node:fs";
import { sep } from "node:path";

// A name need not be UTF-8: an old archive unpacks to GBK. Each high byte of such a name is held as a lone surrogate,
// which no real text has, and which JSON carries.

const ESCAPE = 0xdc00;

function fromBytes(bytes: Buffer): string {
  return isUtf8(bytes) ? bytes.toString() : String.fromCharCode(...[...bytes].map((b) => (b < 0x80 ? b : ESCAPE + b)));
}

/** A path as the file system takes it. */
export function onDisk(path: string): string | Buffer {
  if (path.isWellFormed()) return path;
  const bytesOf = (char: string): Buffer =>
    char.isWellFormed() ? Buffer.from(char) : Buffer.of(char.charCodeAt(0) - ESCAPE);
  return Buffer.concat([...path].map(bytesOf));
}

export function namesIn(folder: string): string[] {
  const names = readdirSync(onDisk(folder));
  return names.some((name) => name.includes("\uFFFD")) ? readdirSync(onDisk(folder), "buffer").map(fromBytes) : names;
}

export function targetOf(link: string): string {
  return fromBytes(readlinkSync(onDisk(link), "buffer"));
}

/** `join`, less the normalising, which a scan cannot afford. */
export function inside(folder: string, name: string): string {
  return folder.endsWith(sep) ? folder + name : folder + sep + name;
}

export function isGit(name: string): boolean {
  return name.length === 4 && name.toLowerCase() === ".git";
}
