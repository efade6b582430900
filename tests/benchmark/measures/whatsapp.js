// The whole job, in real time: WhatsApp in, an agent, and two parts out with three statuses each.

import assert from "node:assert/strict";
import { on } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { deploy, itemize, quotas, settle, withAgent } from "../billing.js";
import { Ends, write } from "../cloud/whatsapp.js";
import { QUICK } from "../paths.js";
import { median, percentile, table } from "../report.js";
import { answering } from "../sides.js";
import { DEDUPE_WINDOW, Traffic } from "../workloads.js";

const AGENT_MS = 3_000;
const PEOPLE = 16;
const MESSAGES = QUICK ? 6 : 20;
/** From the end of a burst to the next: the answer comes, is read, and is thought about. */
const PAUSE_MS = [15_000, 30_000];
/** Exchanges in a long conversation's past, which fill all else that lull keeps a bounded list of. */
const EXCHANGES = 10;
const PROCESSES = { ingest: 3, tick: 6, relay: 8 };

async function open(side, agentMs, policy) {
  const ends = await Ends.start(agentMs);
  const settings = { ...withAgent(ends.url), LULL_HAS_CHANNELS: "true", LULL_POLICY: JSON.stringify(policy) };
  ends.stack = await deploy(side, PROCESSES, settings);
  ends.stack.providerUrl = ends.url;
  return ends;
}

/** Writes a burst as fast as it is taken, and waits for the whole of an answer. */
async function exchange(ends, person, messages) {
  for (const message of messages) await write(ends.stack, person, message);
  for await (const [part] of on(ends, "part")) if (part.person === person && part.number === 2) return;
}

/** A table in which everyone has filled their dedupe window, under a fixed wait that teaches no pace. */
async function past(side) {
  const [ends, traffic] = [await open(side, 0, { quietMs: 2_000 }), new Traffic("past")];
  ends.setMaxListeners(PEOPLE);
  const burst = () => Array.from({ length: DEDUPE_WINDOW / EXCHANGES }, () => traffic.message());
  const age = async (_, person) => {
    for (let round = 0; round < EXCHANGES; round++) await exchange(ends, person, burst());
  };
  await Promise.all(Array.from({ length: PEOPLE }, age));
  await ends.stack.settled();
  ends.stack.stop();
  return ends.stack.table;
}

async function prepare({ side, table, policy = {} }) {
  const ends = await open(side, AGENT_MS, policy);
  if (table) ends.stack.table.adopt(table);
  await exchange(ends, PEOPLE, [new Traffic("warm-up").message()]); // It opens the connections.
  await ends.stack.settled();
  ends.stack.resetUsage();
  return ends;
}

async function play(ends, name) {
  const { stack } = ends;
  const [unanswered, lastTurn, hops, delays] = [new Set(), new Map(), [], []];
  let parts = 0;
  stack.on("turn", ({ conversationId, sequence }) => {
    lastTurn.set(conversationId, { at: performance.now(), sequence, hops: new Set() });
  });
  // An earlier output, or a second copy of one, crosses beside the way to the first part and not on it.
  stack.on("hop", ({ conversationId, sequence }) => {
    const since = lastTurn.get(conversationId);
    if (sequence >= since.sequence) since.hops.add(sequence);
  });
  ends.on("part", ({ number, turn }) => {
    parts += 1;
    if (number > 1) return;
    for (const { id } of turn.messages) unanswered.delete(id);
    const since = lastTurn.get(turn.conversationId);
    hops.push(since.hops.size);
    delays.push(performance.now() - since.at - AGENT_MS);
  });

  const traffic = new Traffic("whatsapp");
  const script = Array.from({ length: PEOPLE }, (_, person) => {
    const start = traffic.between(0, PAUSE_MS[1]);
    const messages = traffic.conversation(person, "slow", MESSAGES, () => traffic.between(...PAUSE_MS));
    return messages.map((message) => ({ ...message, person, offset: start + message.offset }));
  }).flat();
  const send = async ({ offset, person, ...message }) => {
    await sleep(offset);
    unanswered.add(message.messageId);
    await write(stack, person, message);
  };
  await Promise.all(script.map(send));
  await stack.settled();
  assert.equal(unanswered.size, 0, `${name}: a message got no answer`);
  const each = { replies: hops.length / script.length, parts: parts / script.length };
  return { name, hops, delays, ...each, ...settle(stack, script.length) };
}

export async function whatsapp() {
  const { lull, baseline, blind } = answering;
  const [ourPast, theirPast] = await Promise.all([past(lull), past(baseline)]);
  const specs = Object.entries({
    "lull, long": { side: lull, table: ourPast },
    "baseline, long": { side: baseline, table: theirPast },
    "blind, long": { side: blind, table: theirPast },
    "lull, young": { side: lull },
    "baseline, young": { side: baseline },
    "blind, young": { side: blind },
    "lull, long, history": { side: lull, table: ourPast, policy: { history: {} } },
  });
  const prepared = await Promise.all(specs.map(([, spec]) => prepare(spec)));
  const runs = await Promise.all(prepared.map((ends, index) => play(ends, specs[index][0])));
  const [long, young, history] = [runs.slice(0, 3), runs.slice(3, 6), runs[6]];
  const ours = [long[0], young[0], history];

  const row = (name, [our, ...others]) => [
    name,
    our.bill,
    ...others.flatMap(({ bill }) => [bill, our.bill / bill]),
  ];
  table(
    ["WhatsApp: dollars a million messages", "lull", "baseline", "ratio", "blind", "ratio"],
    row("long", long),
    row("young", young),
  );
  itemize("WhatsApp", runs);
  table(
    ["Work done for each message", "replies", "parts"],
    ...runs.map(({ name, replies, parts }) => [name, replies, parts]),
  );
  const times = [long[0], long[1]].map(({ delays }) => delays);
  table(
    ["From a turn on the bus to its first part, less the agent's time (ms)", "lull", "baseline"],
    ["median", ...times.map(median)],
    ["p99", ...times.map((all) => percentile(all, 0.99))],
  );

  assert.equal(
    long[0].usage.historyCalls + young[0].usage.historyCalls,
    0,
    "history is off, and was paid for",
  );
  const added = (unit) => history.usage[unit] / history.replies - long[0].usage[unit] / long[0].replies;
  table(
    ["What history adds", "lull"],
    ["Writes for each exchange", added("writes")],
    ["Write units for each exchange", added("writeUnits")],
    ["Read units for each exchange", added("readUnits")],
    ["Dollars a million messages", history.bill - long[0].bill],
  );
  quotas(long[0]);
  return {
    busHops: Math.max(...ours.flatMap(({ hops }) => hops)),
    costWhatsApp: long[0].bill / long[1].bill,
    costWhatsAppYoung: young[0].bill / young[1].bill,
    costWhatsAppBlind: long[0].bill / long[2].bill,
    dollarsWhatsApp: long[0].bill,
    historyWrites: added("writes"),
    dollarsHistory: history.bill - long[0].bill,
    peakMb: Math.max(...ours.map(({ memory }) => memory)),
  };
}
