// Conversations played in real time: what they cost, and how late their turns are.

import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { listen } from "../cloud/net.js";
import { BUS_MS, Stack } from "../cloud/stack.js";
import { BILLED, dollars } from "../prices.js";
import { peakMb } from "../processes.js";
import { median, percentile, table } from "../report.js";
import { baseline, binary, lull } from "../sides.js";
import { DEDUPE_WINDOW, MAX_WAIT_MS, QUIET_MS, Traffic, conversationId } from "../workloads.js";

/** Added to each call to AWS, since Lambda bills the wait for it. */
export const LATENCY_MS = 5;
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

async function deploy(side, settings) {
  const stack = await Stack.deploy(side, { latencyMs: LATENCY_MS, settings });
  // lull's tick waits out a fraction of a second, so more of them run at once.
  const processes = { ingest: 2, tick: side === baseline ? 2 : 8, relay: 2 };
  for (const [name, lambda] of Object.entries(stack.functions)) await lambda.provision(processes[name]);
  return stack;
}

/** A table in which one conversation has filled its dedupe window. Long conversations start as copies. */
async function history(side) {
  const [stack, traffic] = [await deploy(side), new Traffic("history")];
  for (let i = 0; i < DEDUPE_WINDOW; i++) await stack.post("/v1/message", traffic.message(ELDER));
  await stack.settled();
  stack.stop();
  return stack.table;
}

async function prepare(side, past, { long, conversations }, settings) {
  const stack = await deploy(side, settings);
  for (let number = 0; long && number < conversations; number++) {
    stack.table.copy(await past, ELDER, conversationId(number));
  }
  // One turn opens the connections.
  await stack.post("/v1/message", new Traffic("warm-up").message(ELDER));
  await once(stack, "turn");
  await sleep(500);
  stack.resetUsage();
  return stack;
}

/** The relay, and an agent that answers at once with one part, which counts as sent once it is published. */
async function prepareReplies(past) {
  const answer = JSON.stringify({
    messages: ["Yes, it is free. Would Friday at three suit you for a viewing?"],
  });
  const agent = await listen(http.createServer(), (_request, _body, response) => response.end(answer));
  return prepare({ ...lull, relay: binary("relay") }, past, REPLIES, {
    LULL_CALLS_AGENT: "true",
    LULL_SENDS: "published",
    LULL_AGENT_URL: `http://${agent}`,
    LULL_API_URL: `http://${agent}`,
    LULL_COMMIT_SECRET: "commit",
    LULL_SIGNING_SECRET: "signing",
  });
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
  const published = new Map();
  const replyTimes = [];
  stack.on("turn", ({ id }) => published.set(id, performance.now() + BUS_MS));
  stack.on("send", ({ replyTo }) => replyTimes.push(performance.now() - published.get(replyTo)));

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

  const memory = Math.max(
    ...Object.values(stack.functions).flatMap((lambda) => lambda.processes.map(peakMb)),
  );
  stack.stop();
  const usage = Object.entries(stack.usage).map(([unit, count]) => [unit, count / script.length]);
  return { name, usage: Object.fromEntries(usage), lateness, replyTimes, memory };
}

export async function cost() {
  const pasts = [history(lull), history(baseline)];
  const prepareAll = (side, index) => Promise.all(WORKLOADS.map((each) => prepare(side, pasts[index], each)));
  const [replying, ...stacks] = await Promise.all([
    prepareReplies(pasts[0]),
    ...[lull, baseline].map(prepareAll),
  ]);
  const playAll = (side) => Promise.all(side.map((stack, index) => play(stack, WORKLOADS[index])));
  const [replies, ours, theirs] = await Promise.all([play(replying, REPLIES), ...stacks.map(playAll)]);

  const bills = WORKLOADS.map(({ name }, index) => {
    const [our, their] = [ours, theirs].map((side) => dollars(side[index].usage));
    return [name, our, their, our / their];
  });
  table(["Dollars a million messages", "lull", "baseline", "ratio"], ...bills, [
    REPLIES.name,
    dollars(replies.usage),
  ]);

  for (const [title, side] of [
    ["lull", [...ours, replies]],
    ["baseline", theirs],
  ]) {
    const cell = (usage, name) => `${usage[name].toFixed(2)} ($${dollars(usage, [name]).toFixed(2)})`;
    table(
      [`For each message: ${title}`, ...side.map(({ name }) => name)],
      ...BILLED.map((name) => [name, ...side.map(({ usage }) => cell(usage, name))]),
      ...["calls", "callBytes"].map((name) => [name, ...side.map(({ usage }) => usage[name])]),
    );
  }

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
    lateP99Ms: percentile(late[0], 0.99),
    peakMb: Math.max(...[...ours, replies].map(({ memory }) => memory)),
  };
}
