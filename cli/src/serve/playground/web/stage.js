// One conversation on the page: following it, and acting in it as the person, the human and the gateway.

import { answer, isPretend } from "./agent.js";
import { Answers } from "./answers.js";
import { Chat } from "./chat.js";
import { Conversation, Unauthorized, Unreachable } from "./conversation.js";
import { $, run, write } from "./dom.js";
import { showOutput } from "./outputs.js";
import { Policy } from "./policy.js";
import { Status } from "./status.js";
import { Timeline } from "./timeline.js";

const LOOK_EVERY_S = 0.15;
/** After this long without an answer, the page says so. */
const PATIENCE_MS = 3000;
/** How long a part takes to reach the person, if another waits behind it. */
const DELIVERY_S = 1.5;

export class Stage {
  /** The latest that lull has said of the conversation. */
  view;
  #chat = new Chat((choice) => run(this.say(choice.label, choice)));
  #timeline = new Timeline();
  #status = new Status();
  #answers = new Answers(this.#chat, this.#timeline);
  #outputs = new EventTarget();
  #lastMessage;
  #sent = 0;

  constructor(token, scene) {
    this.conversation = new Conversation(token);
    this.policy = new Policy(this.conversation, scene && (scene.overrides ?? {}));
    this.scene = scene;
    $("outputs").replaceChildren();
    $("redeliver").disabled = true;
  }

  /** Follows the conversation until it ends or the token is refused. Calls `onOpen` once it is on show. */
  async follow(onOpen) {
    const away = () => write($("away"), "lull is not answering. This page keeps trying.");
    for (;;) {
      const slow = setTimeout(away, PATIENCE_MS);
      try {
        const isFirst = !this.view;
        if (isFirst) await this.policy.apply();
        await this.#look();
        write($("away"));
        if (isFirst) onOpen();
      } catch (error) {
        if (error instanceof Unauthorized) return write($("away"));
        if (error.name === "AbortError") throw error;
        if (error instanceof Unreachable) away();
        else write($("away"), error.message);
      } finally {
        clearTimeout(slow);
      }
      await this.conversation.sleep(LOOK_EVERY_S);
    }
  }

  async #look() {
    const { events, view, restarted, hasAgent } = await this.conversation.look();
    if (hasAgent === isPretend) return location.reload();
    if (restarted) this.#chat.note(`lull has restarted, and ${view.known ? "kept" : "no longer has"} this conversation.`);
    this.view = view;
    this.#timeline.show(view);
    for (const { output, reply, fail } of events) {
      if (output) this.#take(output);
      if (reply) this.#answers.replied(reply, view);
      if (fail) this.#answers.failed(fail);
    }
    this.#answers.watch(view);
    this.#status.show(view, this.#answers.lastError);
    if (restarted) await this.policy.apply();
  }

  #take(output) {
    if (output.type === "turn") this.#answers.asked(output, this.view);
    showOutput(output, { whyNoNudge: this.#status.whyNoNudge, retries: this.#answers.isRetry(output) });
    if (output.type === "send") run(this.#carry(output));
    else if (output.type !== "drop") this.#timeline.point("lull", output.type, output.type, output.at);
    if (output.type === "failure") this.#chat.note(`lull gave up: ${output.error}`);
    if (isPretend && this.view.policy.reply) run(answer(output, this.conversation, this.scene));
    this.#outputs.dispatchEvent(new Event(output.type));
  }

  /** Takes a part to the person, as a gateway would. */
  async #carry(part) {
    const eventId = part.id;
    if ((await this.conversation.insist("claim", { eventId, claimant: "playground" })) === "stale") return;
    this.#chat.part(part);
    this.#timeline.point("agent", part.cause === "operator" ? "human" : "agent");
    this.#outputs.dispatchEvent(new Event("shown"));
    if (part.part < part.parts) await this.conversation.sleep(DELIVERY_S);
    await this.conversation.insist("delivered", { eventId });
  }

  /** Waits for the next output of a type, or with `shown` for the next part in the chat. */
  next(type) {
    return new Promise((resolve) => this.#outputs.addEventListener(type, resolve, { once: true }));
  }

  sleep(seconds) {
    return this.conversation.sleep(seconds);
  }

  say(text, choice) {
    this.#lastMessage = { messageId: `m${++this.#sent}`, text, choice };
    $("redeliver").disabled = false;
    return this.deliver();
  }

  /** Posts the last message, as a gateway would: perhaps not for the first time. */
  async deliver(message = this.#lastMessage) {
    // The overrides go with the rest when retention runs out.
    if (!this.view?.known) await this.policy.apply();
    const status = await this.conversation.post("message", message);
    this.#chat.message(message.text, status);
    this.#timeline.point("person", status === "duplicate" ? "drop" : "person");
  }

  sayAsHuman(text) {
    return this.conversation.post("send", { as: "operator", messages: [text] });
  }

  /** Moves what moves with time. */
  frame() {
    if (!this.view) return;
    this.#timeline.frame();
    this.#status.frame(this.#timeline.now);
  }
}
