// The `lull` command: replay, and serve over SQLite.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { on } from "node:events";
import { writeFileSync } from "node:fs";
import http from "node:http";
import { createInterface } from "node:readline";
import { scratch, target } from "../paths.js";
import { cpuMs, peakMb, start } from "../processes.js";
import { median, percentile, table } from "../report.js";
import { Traffic, conversationId } from "../workloads.js";

export const LULL = process.env.LULL ?? `${target}/release/lull`;
export const TOKEN = "benchmark-token-benchmark-token";
const CLIENTS = 64;
const WAITING = 100_000;
/** Longer than it takes to open them all, so that all wait at once. */
const QUIET_MS = 30_000;

export async function replay() {
  const traffic = new Traffic("replay");
  const rows = [50, 10_000].map((conversations) => {
    const lines = Array.from({ length: conversations }, (_, number) => {
      const start = Date.UTC(2027, 0) + traffic.between(0, 3_600_000);
      const line = ({ offset, ...body }) => JSON.stringify({ type: "message", at: start + offset, ...body });
      return traffic.conversation(number, "bursty", 20).map(line);
    }).flat();
    writeFileSync(`${scratch}/replay.jsonl`, lines.join("\n"));
    const time = () => {
      const started = performance.now();
      execFileSync(LULL, ["replay", `${scratch}/replay.jsonl`], { stdio: ["ignore", "ignore", "inherit"] });
      return performance.now() - started;
    };
    const ms = median(Array.from({ length: 5 }, time));
    return [lines.length, ms, (lines.length / ms) * 1000];
  });
  table(["lull replay: messages", "ms", "a second"], ...rows);
}

/** Opens a conversation with each request, then waits for all their turns. */
export async function serve() {
  writeFileSync(`${scratch}/policy.json`, JSON.stringify({ quietMs: QUIET_MS, maxWaitMs: QUIET_MS }));
  const files = ["--db", `${scratch}/lull.db`, "--policy", `${scratch}/policy.json`];
  const server = start([LULL, "serve", "--port", "0", ...files], { LULL_TOKEN: TOKEN });
  const post = client(await address(server));

  const lateness = [];
  const allTurns = new Promise((resolve) => {
    createInterface(server.stdout).on("line", (line) => {
      const [{ receivedAt }] = JSON.parse(line).messages;
      if (lateness.push(Date.now() - receivedAt - QUIET_MS) === WAITING) resolve();
    });
  });

  const traffic = new Traffic("serve");
  const bodies = Array.from({ length: WAITING }, (_, n) =>
    JSON.stringify(traffic.message(conversationId(n))),
  );
  const times = [];
  const started = performance.now();
  const send = async () => {
    while (bodies.length > 0) times.push(await post(bodies.pop()));
  };
  await Promise.all(Array.from({ length: CLIENTS }, send));
  const rate = (WAITING / (performance.now() - started)) * 1000;
  const [cpu, waiting] = [cpuMs(server), WAITING - lateness.length];
  await allTurns;
  assert(percentile(lateness, 1 / WAITING) >= 0, "a turn was early");

  table(
    [`lull serve, ${CLIENTS} clients`, ""],
    ["Messages a second", rate],
    ["Median answer (ms)", median(times)],
    ["p99 answer (ms)", percentile(times, 0.99)],
    ["CPU a message (ms)", cpu / WAITING],
    ["CPU a turn (ms)", (cpuMs(server) - cpu) / waiting],
    ["Conversations waiting at once", waiting],
    ["Peak memory (MB)", peakMb(server)],
    ["Median lateness (ms)", median(lateness)],
    ["p99 lateness (ms)", percentile(lateness, 0.99)],
  );
  server.kill();
}

export async function address(server) {
  for await (const [line] of on(createInterface(server.stderr), "line")) {
    const [url] = line.match(/http:\/\/127\.0\.0\.1:\d+/) ?? [];
    if (url) return url;
  }
}

/** Posts a message, and gives the milliseconds taken. */
function client(address) {
  const { hostname, port } = new URL(address);
  const headers = { authorization: `Bearer ${TOKEN}` };
  const options = { hostname, port, path: "/v1/message", method: "POST", headers };
  return (body) =>
    new Promise((resolve) => {
      const started = performance.now();
      const finish = (response) => {
        assert.equal(response.statusCode, 200);
        response.resume().on("end", () => resolve(performance.now() - started));
      };
      http.request(options, finish).end(body);
    });
}
