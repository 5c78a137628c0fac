import { connect, createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { type Listener, listeners, openFilesUnder } from "../../platform/ports.ts";
import type { Keeper } from "./keeper.ts";
import { quote } from "./scripts.ts";

const LOOK_EVERY_MS = 15;
const START_WITHIN_MS = 2000;

/**
 * This script runs inside the sandbox. It listens on each port that it is sent, and forwards connections out through
 * that port's socket file.
 */
const RELAY = `
const net = require("node:net"), folder = process.env.FOLDER, servers = new Map();
const pass = (port) => (near) => {
  const far = net.connect({ path: folder + "/" + port, allowHalfOpen: true });
  for (const [from, to] of [[near, far], [far, near]]) from.on("error", () => to.destroy()).pipe(to);
};
const control = net.connect(folder + "/control").on("close", () => process.exit());
control.on("data", (text) => {
  const ports = JSON.parse(String(text).trim().split("\\n").at(-1));
  for (const [port, pair] of servers) if (!ports.includes(port)) servers.delete(port), pair.forEach((server) => server.close());
  for (const port of ports.filter((port) => !servers.has(port))) {
    servers.set(port, ["127.0.0.1", "::1"].map((host) => net.createServer({ allowHalfOpen: true }, pass(port)).on("error", () => {}).listen(port, host)));
  }
});`;

/**
 * Lets commands in an offline sandbox reach the servers that the session started on the host's loopback. No other port
 * on the host is reachable.
 */
export class Bridge {
  readonly #inside: Keeper;
  readonly #control: Promise<Socket | undefined>;
  readonly #servers = new Map<number, Server>();
  #ours: Listener[] = [];
  #seen = "";

  constructor(inside: Keeper) {
    this.#inside = inside;
    const { promise, resolve } = Promise.withResolvers<Socket | undefined>();
    const control = createServer((socket) => resolve(socket.on("error", () => {}))).on("error", () =>
      resolve(undefined),
    );
    control.listen(join(inside.folder, "control"), () => {
      void inside.request(
        `(BUN_BE_BUN=1 FOLDER=$folder ${quote(process.execPath)} -e ${quote(RELAY)} </dev/null >/dev/null &); echo`,
      );
    });
    setTimeout(resolve, START_WITHIN_MS).unref();
    this.#control = promise;
    void inside.ended.then(() => {
      for (const server of [control, ...this.#servers.values()]) server.close();
    });
  }

  /**
   * Forwards the ports of the servers that run under `outside`, and polls for new ones until the returned function is
   * called.
   */
  async follow(outside: readonly Keeper[]): Promise<() => void> {
    const control = await this.#control;
    const look = (): void => {
      const all = listeners();
      const seen = all.map(({ socket }) => socket).join();
      if (seen === this.#seen) return;
      this.#seen = seen;
      const open = new Set(outside.flatMap(({ pid }) => openFilesUnder(pid)));
      this.#ours = all.filter(({ socket }) => open.has(socket));
      for (const { port } of this.#ours) if (!this.#servers.has(port)) this.#serve(port);
      control?.write(`${JSON.stringify([...new Set(this.#ours.map(({ port }) => port))])}\n`);
    };
    const before = this.#seen;
    look();
    if (before !== this.#seen) await Bun.sleep(LOOK_EVERY_MS);
    const timer = setInterval(look, LOOK_EVERY_MS);
    return () => clearInterval(timer);
  }

  #serve(port: number): void {
    const server = createServer({ allowHalfOpen: true }, (near) => {
      // Another program may have taken the port since the last poll.
      const target = listeners().find(
        ({ socket, port: own }) => own === port && this.#ours.some((ours) => ours.socket === socket),
      );
      if (!target) return void near.destroy();
      const far = connect({ host: target.host, port, allowHalfOpen: true });
      near.on("error", () => far.destroy()).pipe(far);
      far.on("error", () => near.destroy()).pipe(near);
    });
    this.#servers.set(port, server.on("error", () => {}).listen(join(this.#inside.folder, String(port))));
  }
}
