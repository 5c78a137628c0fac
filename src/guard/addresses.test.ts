import { expect, test } from "bun:test";
import fc from "fast-check";
import { classifyAddress, isLocalName } from "./addresses.ts";

const CASES = {
  public: "8.8.8.8 172.15.255.255 172.32.0.0 100.128.0.0 198.20.0.0 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808",
  loopback: "127.0.0.1 127.255.0.9 127.1 2130706433 0x7f.1 0177.0.0.1 0.0.0.0 ::1 :: ::ffff:7f00:1 2002:7f00:1::",
  private: "10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 100.100.100.200 fc00::1 fd00:ec2::254 fec0::1",
  "link-local": "169.254.169.254 168.63.129.16 fe80::1 FE80::1%eth0 64:ff9b::a9fe:a9fe",
  fake: "198.18.0.0 198.19.255.255",
  reserved:
    "224.0.0.1 255.255.255.255 192.0.0.192 203.0.113.1 ff02::1 2001::1 2001:db8::1 64:ff9b:1::1 ::7f00:1 4000::1 x",
};

for (const [kind, addresses] of Object.entries(CASES)) {
  test(`${kind} addresses`, () => {
    for (const address of addresses.split(" ")) expect([address, classifyAddress(address)]).toEqual([address, kind]);
  });
}

test("an IPv4 address is of one kind however it is spelled or carried", () => {
  const byte = fc.nat(255);
  const first = fc.oneof(byte, fc.constantFrom(0, 10, 100, 127, 169, 172, 192, 198));
  const property = fc.property(first, byte, byte, byte, (...bytes) => {
    const dotted = bytes.join(".");
    const hex = Buffer.from(bytes).toString("hex");
    const groups = `${hex.slice(0, 4)}:${hex.slice(4)}`;
    const octal = bytes.map((each) => `0${each.toString(8)}`).join(".");
    const carried = [`::ffff:${dotted}`, `::ffff:${groups}`, `64:ff9b::${groups}`, `2002:${groups}::1`];
    for (const spelling of [`0x${hex}`, String(Number.parseInt(hex, 16)), octal, ...carried]) {
      expect(classifyAddress(spelling)).toBe(classifyAddress(dotted));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("names that only one network knows", () => {
  const local = ["wiki", "printer.local", "db.svc.internal", "router.home.arpa"];
  expect([...local, "example.com", "local.example.com"].filter(isLocalName)).toEqual(local);
});
