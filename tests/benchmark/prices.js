// List prices in us-east-1, on demand, before any free tier.

import { readFileSync } from "node:fs";

const template = readFileSync(new URL("../../template.yaml", import.meta.url), "utf8");
/** Both sides are priced at the template's default, on x86-64. */
export const MEMORY_MB = Number(template.match(/^ {2}MemorySize:.*?Default: (\d+)/ms)[1]);

/** Dollars for a million of each. */
const PRICES = {
  apiRequests: 1.0,
  invocations: 0.2,
  billedMs: (16.6667 * (MEMORY_MB / 1024)) / 1000, // $0.0000166667 a GB-second
  readUnits: 0.125,
  writeUnits: 0.625,
  queueRequests: 0.4,
  events: 1.0,
  logBytes: (0.5 * 1e6) / 2 ** 30, // $0.50 a GB; metrics travel in log lines
  secretReads: 5.0,
};

export const BILLED = Object.keys(PRICES);
const COUNTED = ["writes", "historyCalls", "calls", "callBytes"];

export function noUsage() {
  return Object.fromEntries([...BILLED, ...COUNTED].map((name) => [name, 0]));
}

/** What a million messages cost in all, or in some of `BILLED`, if each has this usage. */
export function dollars(perMessage, names = BILLED) {
  return names.reduce((sum, name) => sum + perMessage[name] * PRICES[name], 0);
}
