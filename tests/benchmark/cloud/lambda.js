// A Lambda function: processes that take one invocation at a time through the Runtime API.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import http from "node:http";
import { createInterface } from "node:readline";
import { MEMORY_MB } from "../prices.js";
import { start } from "../processes.js";
import { listen } from "./net.js";

/** What CloudWatch Logs adds to the size of each line. */
const LOG_OVERHEAD = 26;

export class LambdaFunction {
  processes = [];
  #idle = [];
  #waiting = [];
  #spec;

  /** Takes `{command, env, timeoutMs, usage}`. */
  constructor(spec) {
    this.#spec = spec;
  }

  /** Starts processes ahead of time. On demand, cold starts on a small machine would breed more of them. */
  async provision(count) {
    while (this.processes.length < count) {
      const sandbox = await Sandbox.create(this.#spec);
      this.processes.push(sandbox.boot());
      await once(sandbox, "ready");
      this.#idle.push(sandbox);
    }
  }

  /** Ends its processes, so that the next invocation has to start one. */
  async chill() {
    this.stop();
    this.#idle.push(await Sandbox.create(this.#spec));
  }

  /** Waits for an idle process. Gives the result, and the milliseconds that the process took. */
  async invoke(event) {
    const sandbox = this.#idle.pop() ?? (await new Promise((take) => this.#waiting.push(take)));
    // This returns at the program's `exec`. Before that comes only the forking of this process.
    if (!sandbox.process) this.processes.push(sandbox.boot());
    const started = performance.now();
    const result = await sandbox.run(event);
    const ms = performance.now() - started;

    this.#spec.usage.invocations += 1;
    this.#spec.usage.billedMs += Math.ceil(ms);
    if (this.#waiting.length > 0) this.#waiting.shift()(sandbox);
    else this.#idle.push(sandbox);
    return { result, ms };
  }

  stop() {
    this.#idle = [];
    for (const process of this.processes.splice(0)) process.kill("SIGKILL");
  }
}

class Sandbox extends EventEmitter {
  process;
  #spec;
  #address;
  #event;
  #asking;
  #answer;

  static async create(spec) {
    const sandbox = new Sandbox();
    sandbox.#spec = spec;
    sandbox.#address = await listen(http.createServer(), (...call) => sandbox.#handle(...call));
    return sandbox;
  }

  boot() {
    const { command, env, usage } = this.#spec;
    this.process = start(command, {
      ...env,
      AWS_LAMBDA_RUNTIME_API: this.#address,
      AWS_LAMBDA_FUNCTION_NAME: "function",
      AWS_LAMBDA_FUNCTION_VERSION: "$LATEST",
      AWS_LAMBDA_FUNCTION_MEMORY_SIZE: MEMORY_MB,
      AWS_LAMBDA_LOG_FORMAT: "JSON",
      AWS_LAMBDA_LOG_LEVEL: "INFO",
    });
    this.process.stderr.on("data", (text) => process.stderr.write(text));
    createInterface(this.process.stdout).on("line", (line) => {
      usage.logBytes += Buffer.byteLength(line) + LOG_OVERHEAD;
      const isRoutine = line.includes("an answer was discarded"); // A new message overtook it.
      if (/"level":"(WARN|ERROR)"/.test(line) && !isRoutine) console.error(line);
    });
    return this.process;
  }

  run(event) {
    this.#event = JSON.stringify(event);
    this.#handOver();
    return new Promise((resolve) => (this.#answer = resolve));
  }

  #handle(request, body, response) {
    if (request.url.endsWith("/next")) {
      this.#asking = response;
      this.#handOver();
      this.emit("ready");
      return;
    }
    assert(request.url.endsWith("/response"), `an invocation failed: ${body}`);
    this.#answer(JSON.parse(body));
    response.writeHead(202).end();
  }

  #handOver() {
    if (!this.#event || !this.#asking) return;
    this.#asking.setHeader("lambda-runtime-aws-request-id", randomUUID());
    this.#asking.setHeader("lambda-runtime-deadline-ms", Date.now() + this.#spec.timeoutMs);
    this.#asking.setHeader("lambda-runtime-invoked-function-arn", "arn:aws:lambda:us-east-1:0:function:f");
    this.#asking.end(this.#event);
    this.#event = this.#asking = undefined;
  }
}
