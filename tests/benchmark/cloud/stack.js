// One side's functions, deployed against a stub of AWS that counts what AWS would bill.

import assert from "node:assert/strict";
import { createHash, randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { here } from "../paths.js";
import { noUsage } from "../prices.js";
import { LambdaFunction } from "./lambda.js";
import { listen, secureServer, trust } from "./net.js";
import { Table } from "./table.js";

/** Each has a port, as on AWS each has a host, so that each costs a TLS handshake. */
const SERVICES = ["DYNAMODB", "SQS", "EVENTBRIDGE", "SECRETS_MANAGER"];
const TIMEOUTS_MS = { ingest: 15_000, tick: 5_000, relay: 900_000 };
/** From the bus to a function: about the median that has been measured on AWS. */
export const BUS_MS = 150;
export const TOKEN = "benchmarkTokenBenchmarkTokenBenchmarkToken12";

export const sample = (name) => JSON.parse(readFileSync(`${here}/../../events/${name}.json`));
const httpEvent = sample("ingest-message");
const [sqsRecord] = sample("tick").Records;

/** Emits each output that reaches the bus, under its type, and as `hop` each that the bus hands the relay. */
export class Stack extends EventEmitter {
  usage = noUsage();
  table = new Table(this.usage);
  functions = {};
  /** Where WhatsApp's API is. Without one, no side has the credential to call it. */
  providerUrl;
  #env;
  #latencyMs;
  #pending = new Set();
  #published = new Set();

  /** `side` has a command for each function. Each call to AWS takes `latencyMs` longer than it has to. */
  static async deploy(side, { latencyMs = 0, settings = {} } = {}) {
    const stack = new Stack();
    stack.#latencyMs = latencyMs;
    const endpoints = {};
    for (const service of SERVICES) {
      const address = await listen(secureServer(), (...call) => stack.#serve(...call));
      endpoints[`AWS_ENDPOINT_URL_${service}`] = `https://${address}`;
    }
    const env = (stack.#env = { ...environment(endpoints), ...settings });
    for (const [name, command] of Object.entries(side)) {
      const timeoutMs = TIMEOUTS_MS[name];
      stack.functions[name] = new LambdaFunction({ command, env, timeoutMs, usage: stack.usage });
    }
    return stack;
  }

  /** Sends a request through the gateway, and gives the milliseconds taken. */
  async post(path, body, headers = { authorization: `Bearer ${TOKEN}` }) {
    const event = structuredClone(httpEvent);
    Object.assign(event.headers, headers);
    event.rawPath = event.requestContext.http.path = path;
    event.body = JSON.stringify(body);

    this.usage.apiRequests += 1;
    const { result, ms } = await this.functions.ingest.invoke(event);
    assert.equal(result.statusCode, 200, result.body);
    return ms;
  }

  /** Has `settled` wait for this too. */
  track(work) {
    const tracked = work.finally(() => this.#pending.delete(tracked));
    this.#pending.add(tracked);
  }

  /** Waits until the queue is empty. */
  async settled() {
    while (this.#pending.size > 0) await Promise.all(this.#pending);
  }

  resetUsage() {
    Object.assign(this.usage, noUsage());
  }

  stop() {
    for (const lambda of Object.values(this.functions)) lambda.stop();
  }

  async #serve(request, body, response) {
    if (this.#latencyMs > 0) await sleep(this.#latencyMs);
    const answer = this.#call(request.headers["x-amz-target"].split(".")[1], JSON.parse(body));
    const text = JSON.stringify(answer);
    this.usage.calls += 1;
    this.usage.callBytes += Buffer.byteLength(body) + Buffer.byteLength(text);
    response.statusCode = answer.__type ? 400 : 200;
    response.setHeader("content-type", request.headers["content-type"]);
    response.end(text);
  }

  #call(action, request) {
    switch (action) {
      case "GetItem":
        return this.table.get(request);
      case "PutItem":
        return this.table.put(request);
      case "Query":
        return this.table.query(request);
      case "SendMessage":
        return this.#enqueue(request);
      case "PutEvents":
        return { FailedEntryCount: 0, Entries: request.Entries.map((entry) => this.#publish(entry)) };
      case "GetSecretValue":
        this.usage.secretReads += 1;
        return { SecretString: request.SecretId === "channels" ? this.#channels() : TOKEN };
      default:
        throw new Error(`the stub does not know ${action}`);
    }
  }

  #channels() {
    const sending = this.providerUrl && { accessToken: TOKEN, apiUrl: this.providerUrl };
    return JSON.stringify({ whatsapp: { appSecret: TOKEN, ...sending } });
  }

  /** A stack without a tick function lets its wake-ups lie. */
  #enqueue({ MessageBody: body, DelaySeconds }) {
    this.usage.queueRequests += 1;
    if (this.functions.tick) this.track(this.#wake(body, DelaySeconds));
    return { MessageId: randomUUID(), MD5OfMessageBody: createHash("md5").update(body).digest("hex") };
  }

  /** One to a batch, as on a quiet queue: the dearest case, since no request or wait is shared. */
  async #wake(body, delaySeconds) {
    await sleep(delaySeconds * 1000);
    const { result } = await this.functions.tick.invoke({ Records: [{ ...sqsRecord, body }] });
    assert.deepEqual(result.batchItemFailures, []);
    this.usage.queueRequests += 2; // A receive and a delete.
  }

  #publish({ DetailType, Detail }) {
    this.usage.events += Math.ceil(Buffer.byteLength(Detail) / 65_536);
    const detail = JSON.parse(Detail);
    // lull may publish an output twice, under one id. Both copies are billed.
    if (!this.#published.has(detail.id)) this.emit(DetailType, detail);
    if (detail.id) this.#published.add(detail.id);
    if (this.#isForRelay(detail)) this.track(this.#hop(detail));
    return { EventId: randomUUID() };
  }

  /** The template's `RelayRule`. */
  #isForRelay({ type, claimed }) {
    const forAgent = this.#env.LULL_CALLS_AGENT && ["turn", "nudge", "expire"].includes(type);
    const forProvider = this.#env.LULL_HAS_CHANNELS && ["send", "handoff"].includes(type);
    return (forAgent || forProvider) && claimed === undefined;
  }

  async #hop(detail) {
    await sleep(BUS_MS);
    this.emit("hop", detail);
    await this.functions.relay.invoke({ detail });
  }
}

function environment(endpoints) {
  return {
    ...trust,
    ...endpoints,
    AWS_ENDPOINT_URL: endpoints.AWS_ENDPOINT_URL_DYNAMODB, // So that no other service leaves the machine.
    AWS_ACCESS_KEY_ID: "test",
    AWS_SECRET_ACCESS_KEY: "test",
    AWS_SESSION_TOKEN: "test".repeat(250),
    AWS_REGION: "us-east-1",
    AWS_CONFIG_FILE: "/dev/null",
    AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
    LULL_POLICY: "{}",
    LULL_STACK_NAME: "lull",
    LULL_STACK_ID: `arn:aws:cloudformation:us-east-1:123456789012:stack/lull/${randomUUID()}`,
    LULL_LOG_SALT: randomUUID(),
    LULL_TABLE: "table",
    LULL_HISTORY_TABLE: "history",
    LULL_BUS: "bus",
    LULL_QUEUE_URL: `${endpoints.AWS_ENDPOINT_URL_SQS}/123456789012/wakeups`,
    LULL_QUEUE_ARN: "arn:aws:sqs:us-east-1:123456789012:wakeups",
    LULL_SCHEDULE_GROUP: "group",
    LULL_SCHEDULER_ROLE: "arn:aws:iam::123456789012:role/scheduler",
    LULL_INGEST_SECRET: "ingest",
    LULL_CONTROL_SECRET: "control",
    LULL_CHANNELS_SECRET: "channels",
  };
}
