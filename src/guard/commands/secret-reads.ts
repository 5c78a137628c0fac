import { holdsSecrets } from "../secret-files.ts";
import type { Parsed } from "./parse.ts";
import { argumentsOf, hasFlag, type Part, pathsNamed, programOf } from "./words.ts";

type Line = Parsed & { folders: string[]; named: string[] };

const ENCODERS = /^(base(32|64|nc)|xxd|od|hexdump|hd|uuencode|rev|fold)$/;
/** These programs pass a file's text on to a pipe or to the shell's variables. */
const FEEDERS = /^(cat|tac|nl|head|tail|sed|awk|cut|tr|sort|[ef]?grep|rg|dd|gzip|tar|iconv|source|\.)$/;

function encodes(part: Part): boolean {
  const [program, args] = [programOf(part), argumentsOf(part)];
  if (program !== "openssl")
    return ENCODERS.test(program) && !(program.startsWith("base") && hasFlag(args, "dD", "decode"));
  const [command = ""] = args;
  return /^(base64|enc|asn1parse)$/.test(command) || (/^(rsa|ec|dsa|pkey)$/.test(command) && args.includes("-text"));
}

/**
 * Returns a secret file that the command may print in an encoding, such as base64, that the redactor cannot recognise.
 */
export function encodedSecret({ parts, reads, looped, folders }: Line): string | undefined {
  const encoders = parts.filter(encodes);
  if (encoders.length === 0) return undefined;
  // The parser does not record which command pipes into which, so any of them may feed an encoder.
  const feeders = parts.filter((part) => FEEDERS.test(programOf(part)));
  const inputs = [...encoders, ...feeders].flatMap(({ words }) => words.slice(1));
  return pathsNamed([...inputs, ...reads, ...looped], folders).find(holdsSecrets);
}

/** Returns the folders whose files the command may print without naming them. */
export function searchedBy({ parts, folders, named, looped }: Line): string[] {
  const searches = (part: Part): boolean =>
    /^(rg|ag|ack|find|fd)$/.test(programOf(part)) ||
    (/^([ef]?grep|diff)$/.test(programOf(part)) && hasFlag(argumentsOf(part), "rR", "recursive"));
  return [...(parts.some(searches) ? [...folders, ...named] : []), ...pathsNamed(looped, folders)];
}
