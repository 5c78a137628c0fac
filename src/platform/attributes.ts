import { dlopen } from "bun:ffi";

type Copier = (from: number, to: number) => boolean;

/** Linux allows this many bytes for one attribute's value, and for a list of names. */
const MAX_BYTES = 65_536;
/** The kernel derives these from the content. */
const DERIVED = ["security.ima", "security.evm"];
const COPYFILE_ACL = 1;
const COPYFILE_XATTR = 4;

let copier: Copier | undefined;

/** Gives the open file `to` the extended attributes and access control lists of `from`. Returns false if it cannot. */
export function copyAttributes(from: number, to: number): boolean {
  copier ??= load();
  return copier(from, to);
}

function load(): Copier {
  // A new file would have its folder's access list and none of the old one's streams.
  if (process.platform === "win32") return () => false;
  try {
    return process.platform === "linux" ? linux() : process.platform === "darwin" ? macOs() : () => true;
  } catch {
    // A C library that does not load must not stop every edit.
    return () => false;
  }
}

function macOs(): Copier {
  const { fcopyfile } = dlopen("/usr/lib/libSystem.B.dylib", {
    fcopyfile: { args: ["i32", "i32", "ptr", "u32"], returns: "i32" },
  }).symbols;
  return (from, to) => fcopyfile(from, to, null, COPYFILE_ACL | COPYFILE_XATTR) === 0;
}

/** On Linux an access control list is stored as one more attribute. */
function linux(): Copier {
  const { flistxattr, fgetxattr, fsetxattr, fremovexattr } = dlopen("libc.so.6", {
    flistxattr: { args: ["i32", "ptr", "usize"], returns: "i64" },
    fgetxattr: { args: ["i32", "ptr", "ptr", "usize"], returns: "i64" },
    fsetxattr: { args: ["i32", "ptr", "ptr", "usize", "i32"], returns: "i32" },
    fremovexattr: { args: ["i32", "ptr"], returns: "i32" },
  }).symbols;
  const room = Buffer.alloc(MAX_BYTES);
  // Names and values are bytes, which Latin-1 carries unharmed.
  const filled = (size: bigint): string | undefined =>
    size < 0 ? undefined : room.toString("latin1", 0, Number(size));
  const bytes = (text: string): Buffer => Buffer.from(`${text}\0`, "latin1");
  // A file system without attributes refuses to list them.
  const namesIn = (file: number): string[] => filled(flistxattr(file, room, MAX_BYTES))?.match(/[^\0]+/g) ?? [];
  const valueIn = (file: number, name: string): string | undefined =>
    filled(fgetxattr(file, bytes(name), room, MAX_BYTES));

  return (from, to) => {
    const names = namesIn(from);
    const copy = (name: string): boolean => {
      const value = valueIn(from, name);
      if (value === undefined) return false;
      return value === valueIn(to, name) || fsetxattr(to, bytes(name), bytes(value), value.length, 0) === 0;
    };
    // A new file inherits its folder's default list.
    const drop = (name: string): boolean => names.includes(name) || fremovexattr(to, bytes(name)) === 0;
    const counts = (name: string): boolean => !DERIVED.includes(name);
    return namesIn(to).filter(counts).every(drop) && names.filter(counts).every(copy);
  };
}
