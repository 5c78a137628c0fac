import type { Confiner } from "./profile.ts";

export async function confiner(): Promise<Confiner | undefined> {
  if (process.platform === "linux") return (await import("./bubblewrap.ts")).bubblewrap;
  return process.platform === "darwin" ? (await import("./seatbelt.ts")).seatbelt : undefined;
}
