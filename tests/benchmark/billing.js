// What the measures of cost share: a stack that is ready for traffic, and its bill.

import { Stack } from "./cloud/stack.js";
import { BILLED, dollars } from "./prices.js";
import { peakMb } from "./processes.js";
import { table } from "./report.js";

/** Added to each call to AWS, since Lambda bills the wait for it. */
export const LATENCY_MS = 5;

/** `processes` says how many of each function run at once. */
export async function deploy(side, processes, settings) {
  const stack = await Stack.deploy(side, { latencyMs: LATENCY_MS, settings });
  for (const [name, lambda] of Object.entries(stack.functions)) await lambda.provision(processes[name]);
  return stack;
}

/** The settings of a stack whose relay calls the agent at this URL. */
export const withAgent = (url) => ({
  LULL_HAS_AGENT: "true",
  LULL_CALLS_AGENT: "true",
  LULL_AGENT_URL: url,
  LULL_API_URL: url,
  LULL_COMMIT_SECRET: "commit",
  LULL_SIGNING_SECRET: "signing",
});

/** Stops a stack, and gives its usage for each message, its bill for a million, and its peak memory. */
export function settle(stack, messages) {
  const memory = Math.max(
    ...Object.values(stack.functions).flatMap(({ processes }) => processes.map(peakMb)),
  );
  stack.stop();
  const usage = Object.fromEntries(Object.entries(stack.usage).map(([unit, sum]) => [unit, sum / messages]));
  return { usage, bill: dollars(usage), memory };
}

/** Prints where the money goes. Each run has a `name` and a `usage`. */
export function itemize(title, runs) {
  const cell = (usage, unit) => `${usage[unit].toFixed(2)} ($${dollars(usage, [unit]).toFixed(2)})`;
  table(
    [`For each message: ${title}`, ...runs.map(({ name }) => name)],
    ...BILLED.map((unit) => [unit, ...runs.map(({ usage }) => cell(usage, unit))]),
    ...["writes", "calls", "callBytes"].map((unit) => [unit, ...runs.map(({ usage }) => usage[unit])]),
  );
}

/** Prints the traffic at which a run would meet each of AWS's default quotas. */
export function quotas({ name, usage }) {
  table(
    [`Quota: ${name}`, "messages a second"],
    ["Lambda concurrency of 10", 10_000 / usage.billedMs],
    ["The stack's RateLimit of 200", 200 / usage.apiRequests],
    ["4,000 write units a second", 4_000 / usage.writeUnits],
    ["400 events a second", 400 / usage.events],
    ["Lambda concurrency of 1,000", 1_000_000 / usage.billedMs],
  );
}
