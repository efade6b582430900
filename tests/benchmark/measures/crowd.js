// `lull serve` between a played agent and a played Telegram, under a limit of 1,024 open files.

import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { scratch } from "../paths.js";
import { cpuMs, peakMb, start } from "../processes.js";
import { median, percentile, table } from "../report.js";
import { LULL, TOKEN, address } from "./local.js";

const PEOPLE = 10_000;
const FILES = 1024;
/** Connections that the crowd's requests share: more than lull accepts at once. */
const CONNECTIONS = 600;
const AGENT_MS = 15_000;
const MEMORY_MB = 150;
/** Messages a second that the provider takes during the campaign. */
const RATE = 100;
const TOO_MANY = { ok: false, error_code: 429, parameters: { retry_after: 1 } };

/** Everybody writes at once, and the agent is slow. */
export async function crowd() {
  let [calls, mostCalls] = [0, 0];
  const rig = await startRig("crowd", {
    async think() {
      mostCalls = Math.max(mostCalls, ++calls);
      await sleep(AGENT_MS);
      calls--;
    },
  });
  await Promise.all(everybody().map((chat) => rig.write(chat)));
  const { seconds, rows } = await rig.finish(() => rig.sent.size === PEOPLE);

  table(
    [`${PEOPLE} people, a ${AGENT_MS / 1000} s agent`, ""],
    ["All answered after (s)", seconds],
    ["Calls of the agent", rig.counts.asked],
    ["Calls of the agent at once", mostCalls],
    ...rows,
  );
}

/** A reminder for everybody at once, at a provider that limits the rate. Others go on chatting. */
export async function campaign() {
  let [second, taken, limited] = [0, 0, 0];
  const rig = await startRig("campaign", {
    admit() {
      const now = Math.floor(performance.now() / 1000);
      [second, taken] = [now, now === second ? taken + 1 : 1];
      if (taken > RATE) limited++;
      return taken <= RATE;
    },
  });
  const remind = (chat) =>
    rig.post("/v1/send", { conversationId: `telegram:77:${chat}`, messages: ["reminder"], as: "business" });
  await Promise.all(everybody().map(remind));

  const wrote = new Map();
  for (let chat = PEOPLE + 1; rig.sent.size < PEOPLE; chat++) {
    wrote.set(chat, performance.now());
    await Promise.all([rig.write(chat), sleep(500)]);
    rig.check();
  }
  const { seconds, rows } = await rig.finish(() => rig.sent.size === PEOPLE + wrote.size);
  const waits = [...wrote].map(([chat, at]) => rig.sent.get(chat) - at);
  assert(percentile(waits, 1) < (seconds * 1000) / 4, "a live conversation waited behind the campaign");

  table(
    [`${PEOPLE} business sends, ${RATE} a second allowed`, ""],
    ["All sent after (s)", seconds],
    ["Sent a second", rig.sent.size / seconds],
    ["Calls that got a 429", limited],
    ["Live messages meanwhile", waits.length],
    ["Median wait for their answer (ms)", median(waits)],
    ["Longest wait (ms)", percentile(waits, 1)],
    ...rows,
  );
}

const everybody = () => Array.from({ length: PEOPLE }, (_, n) => n + 1);

async function startRig(name, { think = () => {}, admit = () => true }) {
  /** When the provider took the message for each chat. */
  const sent = new Map();
  const counts = { asked: 0 };
  const farEnds = await listen(async (path, body) => {
    if (path === "/agent") {
      counts.asked++;
      await think();
      return [200, { message: "answer" }];
    }
    if (path.endsWith("/sendChatAction")) return [200, { ok: true }];
    if (!admit()) return [429, TOO_MANY];
    assert(!sent.has(Number(body.chat_id)), "a message went out twice");
    sent.set(Number(body.chat_id), performance.now());
    return [200, { ok: true, result: { message_id: sent.size } }];
  });

  const apiUrl = `http://127.0.0.1:${farEnds.address().port}`;
  const options = ["--port", "0", "--db", `${scratch}/${name}.db`, "--agent", `${apiUrl}/agent`];
  const limit = ["/bin/sh", "-c", `ulimit -n ${FILES} && exec "$@"`, "sh"];
  const server = start([...limit, LULL, "serve", ...options], {
    LULL_TOKEN: TOKEN,
    LULL_POLICY: JSON.stringify({ quietMs: 100 }),
    LULL_CHANNELS: JSON.stringify({ telegram: { secretToken: TOKEN, botToken: "77:key", apiUrl } }),
  });
  const url = await address(server);
  // All else that happens here is carried by lull, and not printed.
  let printed = "";
  server.stdout.on("data", (chunk) => (printed += chunk));
  const check = () => assert.equal(printed.slice(0, 500), "", "lull gave up on somebody");

  const agent = new http.Agent({ keepAlive: true, maxSockets: CONNECTIONS, timeout: 4000 });
  const headers = { authorization: `Bearer ${TOKEN}`, "x-telegram-bot-api-secret-token": TOKEN };
  const post = (path, body) => request(url + path, { method: "POST", headers, agent }, JSON.stringify(body));
  const write = (id) => {
    const [from, chat] = [{ id }, { id, type: "private" }];
    const message = { message_id: 1, from, chat, date: Math.floor(Date.now() / 1000), text: "a question" };
    return post("/webhooks/telegram", { update_id: id, message });
  };

  const checks = [];
  const probe = setInterval(() => checks.push(request(`${url}/health`, { agent: false })), 250);
  const started = performance.now();

  async function finish(isDone) {
    for (; !isDone(); check()) await sleep(100);
    const seconds = (performance.now() - started) / 1000;
    // A second copy of anything would be on its way by now.
    await sleep(3000);
    clearInterval(probe);
    const [health, memory] = [await Promise.all(checks), peakMb(server)];
    const rows = [
      ["Median /health (ms)", median(health)],
      ["Slowest /health (ms)", percentile(health, 1)],
      ["CPU a person (ms)", cpuMs(server) / PEOPLE],
      ["Peak memory (MB)", memory],
    ];
    assert(memory < MEMORY_MB, `it took ${memory} MB`);
    server.kill();
    farEnds.close();
    return { seconds, rows };
  }
  return { sent, counts, post, write, check, finish };
}

async function listen(answer) {
  const server = http.createServer(async (request, response) => {
    const [status, body] = await answer(request.url, await json(request));
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  await once(server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }), "listening");
  return server;
}

/** Gives the milliseconds taken. Anything but a 200 ends the benchmark. */
async function request(url, options, body) {
  const started = performance.now();
  const [response] = await once(http.request(url, options).end(body), "response");
  assert.equal(response.statusCode, 200, url);
  await once(response.resume(), "end");
  return performance.now() - started;
}
