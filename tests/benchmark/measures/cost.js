// Conversations played in real time: what they cost, and how late their turns are.

import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { deploy, itemize, quotas, settle, withAgent } from "../billing.js";
import { listen } from "../cloud/net.js";
import { BUS_MS } from "../cloud/stack.js";
import { median, percentile, table } from "../report.js";
import { answering, baseline, lull } from "../sides.js";
import { DEDUPE_WINDOW, MAX_WAIT_MS, QUIET_MS, Traffic, conversationId } from "../workloads.js";

const MESSAGES = 20;
/** Conversations start at any time that lets them end within this. */
const SPAN_MS = 130_000;

const WORKLOADS = [
  { name: "bursty, long", pace: "bursty", conversations: 60, long: true },
  { name: "bursty, young", pace: "bursty", conversations: 40 },
  { name: "slow, long", pace: "slow", conversations: 20, long: true },
  { name: "slow, young", pace: "slow", conversations: 20 },
];
/** Its span leaves time for the last turn's timeout to come and go. */
const REPLIES = { name: "with replies", pace: "bursty", conversations: 20, long: true, spanMs: 70_000 };
const ELDER = conversationId(9_999);

/** lull's tick waits out a fraction of a second, so more of them run at once. */
const processes = (side) => ({ ingest: 2, tick: side === baseline ? 2 : 8, relay: 2 });

/** A table in which one conversation has filled its dedupe window. Long conversations start as copies. */
async function past(side) {
  const [stack, traffic] = [await deploy(side, processes(side)), new Traffic("history")];
  for (let i = 0; i < DEDUPE_WINDOW; i++) await stack.post("/v1/message", traffic.message(ELDER));
  await stack.settled();
  stack.stop();
  return stack.table;
}

async function prepare(side, table, { long, conversations }, settings) {
  const stack = await deploy(side, processes(side), settings);
  for (let number = 0; long && number < conversations; number++) {
    stack.table.copy(await table, ELDER, conversationId(number));
  }
  // One turn opens the connections.
  await stack.post("/v1/message", new Traffic("warm-up").message(ELDER));
  await once(stack, "turn");
  await sleep(500);
  stack.resetUsage();
  return stack;
}

/** The relay, and an agent that answers at once with one part, which counts as sent once it is published. */
async function prepareReplies(table) {
  const answer = JSON.stringify({
    messages: ["Yes, it is free. Would Friday at three suit you for a viewing?"],
  });
  const agent = await listen(http.createServer(), (_request, _body, response) => response.end(answer));
  const settings = { LULL_POLICY: JSON.stringify({ quietMs: QUIET_MS }), LULL_SENDS: "published" };
  return prepare(answering.lull, table, REPLIES, { ...withAgent(`http://${agent}`), ...settings });
}

async function play(stack, { name, pace, conversations, spanMs = SPAN_MS }) {
  const waiting = new Map();
  const lateness = [];
  // The deadline comes from the times of sending, and so from neither side's word.
  stack.on("turn", ({ messages, supersedes }) => {
    if (supersedes) messages = messages.filter(({ id }) => waiting.has(id));
    const sent = messages.map(({ id }) => waiting.get(id));
    for (const { id } of messages) assert(waiting.delete(id), "a message is in two turns");
    lateness.push(Date.now() - Math.min(Math.max(...sent) + QUIET_MS, Math.min(...sent) + MAX_WAIT_MS));
  });
  const [turns, answered, replyTimes] = [new Map(), new Set(), []];
  stack.on("turn", ({ id, messages }) => turns.set(id, { messages, atRelay: performance.now() + BUS_MS }));
  stack.on("send", ({ replyTo }) => {
    const { messages, atRelay } = turns.get(replyTo);
    for (const { id } of messages) answered.add(id);
    replyTimes.push(performance.now() - atRelay);
  });

  const traffic = new Traffic(pace);
  const script = Array.from({ length: conversations }, (_, number) => {
    const messages = traffic.conversation(number, pace, MESSAGES);
    const start = traffic.between(0, Math.max(spanMs - messages.at(-1).offset, 5_000));
    return messages.map((message) => ({ ...message, offset: start + message.offset }));
  }).flat();
  const send = async ({ offset, ...message }) => {
    await sleep(offset);
    waiting.set(message.messageId, Date.now());
    await stack.post("/v1/message", message);
  };
  await Promise.all(script.map(send));
  await stack.settled();
  assert.equal(waiting.size, 0, "a message is in no turn");
  assert(Math.min(...lateness) >= 0, "a turn was early");
  if (stack.functions.relay) assert.equal(answered.size, script.length, "a message got no answer");
  return { name, lateness, replyTimes, ...settle(stack, script.length) };
}

export async function cost() {
  const pasts = [past(lull), past(baseline)];
  const prepareAll = (side, index) => Promise.all(WORKLOADS.map((each) => prepare(side, pasts[index], each)));
  const [replying, ...stacks] = await Promise.all([
    prepareReplies(pasts[0]),
    ...[lull, baseline].map(prepareAll),
  ]);
  const playAll = (side) => Promise.all(side.map((stack, index) => play(stack, WORKLOADS[index])));
  const [replies, ours, theirs] = await Promise.all([play(replying, REPLIES), ...stacks.map(playAll)]);

  const bills = WORKLOADS.map(({ name }, index) => {
    const [our, their] = [ours, theirs].map((side) => side[index].bill);
    return [name, our, their, our / their];
  });
  table(["Dollars a million messages", "lull", "baseline", "ratio"], ...bills, [REPLIES.name, replies.bill]);
  itemize("lull", [...ours, replies]);
  itemize("baseline", theirs);
  quotas(ours[0]);

  const late = [ours, theirs].map((side) => side.flatMap(({ lateness }) => lateness));
  table(
    ["Lateness of a turn (ms)", "lull", "baseline"],
    ["least", ...late.map((all) => Math.min(...all))],
    ["median", ...late.map(median)],
    ["p99", ...late.map((all) => percentile(all, 0.99))],
    ["most", ...late.map((all) => Math.max(...all))],
  );
  table(
    ["From a turn at the relay to its reply on the bus (ms)", "lull"],
    ["median", median(replies.replyTimes)],
    ["p99", percentile(replies.replyTimes, 0.99)],
  );
  const [costLong, ...others] = bills.map((bill) => bill.at(-1));
  return {
    costLong,
    costWorst: Math.max(...others),
    dollarsLong: bills[0][1],
    dollarsReplies: replies.bill,
    lateP99Ms: percentile(late[0], 0.99),
    peakMb: Math.max(...[...ours, replies].map(({ memory }) => memory)),
  };
}
