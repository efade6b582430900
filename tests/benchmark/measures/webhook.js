// WhatsApp's signed webhook through the warm ingest function.

import { Stack } from "../cloud/stack.js";
import { write } from "../cloud/whatsapp.js";
import { cpuMs } from "../processes.js";
import { median, table } from "../report.js";
import { lull } from "../sides.js";
import { Traffic } from "../workloads.js";

const BURSTS = 300;

export async function webhook() {
  const stack = await Stack.deploy({ ingest: lull.ingest });
  await stack.functions.ingest.provision(1);
  const [process] = stack.functions.ingest.processes;
  const traffic = new Traffic("webhook");
  const deliver = (person) => write(stack, person, traffic.message());
  await deliver(BURSTS);
  stack.resetUsage();

  const [times, calls, before] = [[], [], cpuMs(process)];
  for (let person = 0; person < BURSTS; person++) {
    for (let left = traffic.bursty().length; left >= 0; left--) {
      const made = stack.usage.calls;
      times.push(await deliver(person));
      calls.push(stack.usage.calls - made);
    }
  }
  table(
    ["A WhatsApp webhook", "lull"],
    ["Median answer (ms)", median(times)],
    ["CPU (ms)", (cpuMs(process) - before) / times.length],
    ["Calls to AWS, a new person's first message", Math.max(...calls)],
    ["Calls to AWS, later messages", median(calls)],
  );
  stack.stop();
}
