// Many writers on one conversation, each in a process of its own.

import { LATENCY_MS } from "../billing.js";
import { Stack } from "../cloud/stack.js";
import { median, percentile, table } from "../report.js";
import { baseline, lull } from "../sides.js";
import { Traffic, conversationId } from "../workloads.js";

const WRITERS = 32;
const ROUNDS = 5;

async function contend({ ingest }) {
  const stack = await Stack.deploy({ ingest }, { latencyMs: LATENCY_MS });
  const traffic = new Traffic("hot");
  const write = (to) => {
    const send = (_, writer) => stack.post("/v1/message", traffic.message(conversationId(to(writer))));
    return Promise.all(Array.from({ length: WRITERS }, send));
  };
  await stack.functions.ingest.provision(WRITERS);
  await write((writer) => ROUNDS + writer); // Opens their connections.
  stack.resetUsage();

  const times = [];
  for (let round = 0; round < ROUNDS; round++) times.push(...(await write(() => round)));
  stack.stop();
  const { writeUnits, calls } = stack.usage;
  return [median(times), percentile(times, 0.99), calls / times.length, writeUnits / times.length];
}

export async function hot() {
  const [ours, theirs] = [await contend(lull), await contend(baseline)];
  const names = ["Median answer (ms)", "p99 answer (ms)", "Calls to AWS a message", "Write units a message"];
  table(
    [`${WRITERS} writers at once`, "lull", "baseline", "times better"],
    ...names.map((name, index) => [name, ours[index], theirs[index], theirs[index] / ours[index]]),
  );
}
