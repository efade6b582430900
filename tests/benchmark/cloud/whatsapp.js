// The two ends of the whole job: WhatsApp, with the people on it, and an agent.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { EventEmitter } from "node:events";
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Traffic } from "../workloads.js";
import { listen } from "./net.js";
import { TOKEN, sample } from "./stack.js";

/** Assumed: how long WhatsApp takes to answer a call, and how long after that each status comes. */
const CALL_MS = 200;
const STATUSES_MS = { sent: 400, delivered: 1_000, read: 3_000 };
const PART_LETTERS = 64;
const LINE = "106540352242922";
const FIRST_PHONE = 12_025_550_000;

const envelope = sample("webhooks/whatsapp-message");
const phone = (person) => String(FIRST_PHONE + person);
const userId = (person) => `US.1349120865530274${1_000 + person}`;

function post(stack, person, fields) {
  const body = structuredClone(envelope);
  const { messaging_product, metadata } = body.entry[0].changes[0].value;
  body.entry[0].changes[0].value = {
    messaging_product,
    metadata: { ...metadata, phone_number_id: LINE },
    contacts: [{ profile: { name: "Customer" }, wa_id: phone(person), user_id: userId(person) }],
    ...fields,
  };
  const signature = createHmac("sha256", TOKEN).update(JSON.stringify(body)).digest("hex");
  return stack.post("/webhooks/whatsapp", body, { "x-hub-signature-256": `sha256=${signature}` });
}

const now = () => String(Math.floor(Date.now() / 1000));

/** Posts a person's message as WhatsApp does, and gives the milliseconds taken. */
export function write(stack, person, { messageId: id, text }) {
  const from = { from: phone(person), from_user_id: userId(person) };
  return post(stack, person, {
    messages: [{ ...from, id, timestamp: now(), type: "text", text: { body: text } }],
  });
}

/** Emits `part` for each that WhatsApp is given, with its `person`, its `number` and the `turn` that it answers. */
export class Ends extends EventEmitter {
  /** Set it once it is deployed. */
  stack;
  url;
  #agentMs;
  #traffic;
  #parts = new Map();

  static async start(agentMs) {
    const ends = new Ends();
    ends.#agentMs = agentMs;
    ends.#traffic = new Traffic(`parts ${agentMs}`);
    const address = await listen(http.createServer(), async (request, body, response) => {
      const handle = request.url.endsWith("/messages") ? ends.#take : ends.#answer;
      response.end(JSON.stringify(await handle.call(ends, JSON.parse(body))));
    });
    ends.url = `http://${address}`;
    return ends;
  }

  async #answer(turn) {
    await sleep(this.#agentMs);
    const messages = [1, 2].map((number) => {
      const text = this.#traffic.words(PART_LETTERS);
      this.#parts.set(text, { number, turn });
      return text;
    });
    return { messages };
  }

  async #take({ to, text }) {
    if (!text) return sleep(CALL_MS, { success: true }); // The typing indicator.
    const [person, part] = [to - FIRST_PHONE, this.#parts.get(text.body)];
    assert(this.#parts.delete(text.body), "a part was sent twice, or altered");
    this.emit("part", { person, ...part });

    const { messageId: id } = this.#traffic.message();
    const recipient = { recipient_id: to, recipient_user_id: userId(person) };
    for (const [status, ms] of Object.entries(STATUSES_MS)) {
      const report = () =>
        post(this.stack, person, { statuses: [{ id, status, timestamp: now(), ...recipient }] });
      this.stack.track(sleep(CALL_MS + ms).then(report));
    }
    return sleep(CALL_MS, { messages: [{ id }] });
  }
}
