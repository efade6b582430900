// What became of the answer to each turn, where it did not reach the person whole, and why.

const BECAUSE = {
  message: "the person wrote again",
  takeover: "a human took over",
  deliveryFailed: "a part could not be sent",
  late: "the agent took too long",
  off: "replies are off",
  other: "the conversation had moved on",
};

export class Answers {
  /** What the agent's last call ended in, until one succeeds. */
  lastError;
  #chat;
  #timeline;
  /** What is known of each answer, by the id of the output that asks for it. */
  #known = new Map();
  #latest;
  #saidOff = false;

  constructor(chat, timeline) {
    this.#chat = chat;
    this.#timeline = timeline;
  }

  #of(id) {
    if (!this.#known.has(id)) this.#known.set(id, {});
    return this.#known.get(id);
  }

  asked({ id, messages, supersedes, interrupted }, { policy }) {
    const before = this.#latest;
    this.#latest = Object.assign(this.#of(id), { messages, isOwed: Boolean(policy.reply) });
    if (supersedes) {
      const replaced = this.#of(supersedes);
      this.#latest.isRetry = replaced.error !== undefined || replaced.messages?.length === messages.length;
      if (replaced.error === undefined) this.#withhold(replaced, this.#latest.isRetry ? "late" : "message");
    } else if (interrupted && !before?.bubble) {
      this.#chat.cancelled(interrupted.cancelled, `cancelled: ${BECAUSE[interrupted.reason]}`);
    }
    if (!policy.reply && !this.#saidOff) {
      this.#chat.note('Replies are off, so lull hands out turns and carries no answer. Add "reply": {} to the policy.');
    }
    this.#saidOff = !policy.reply;
  }

  /** Whether a turn is offered again because the agent failed or was too slow. */
  isRetry({ id }) {
    return this.#known.get(id)?.isRetry;
  }

  replied({ eventId, parts, status }, { policy, pausedUntil, waiting }) {
    const answer = Object.assign(this.#of(eventId), { parts, isOwed: false });
    this.lastError = undefined;
    if (status === "accepted") {
      answer.bubble?.remove();
      answer.bubble = undefined;
      if (!parts.length && answer.messages) this.#chat.note("The agent answered with no words.");
    } else if (parts.length) {
      const reason = !policy.reply ? "off" : pausedUntil ? "takeover" : waiting.length ? "message" : "other";
      this.#withhold(answer, answer.reason ?? reason);
    }
  }

  failed({ eventId, error }) {
    Object.assign(this.#of(eventId), { error, isOwed: false });
    if (error !== this.lastError) this.#chat.note(`No answer: ${error}`);
    this.lastError = error;
    this.#timeline.point("agent", "failure", "failed");
  }

  /** No output marks the moment at which a human or a new message cuts into a turn. */
  watch({ pausedBecause, waiting }) {
    if (!this.#latest?.isOwed) return;
    const { messages } = this.#latest;
    const isOvertaken = waiting.length > messages.length && waiting[0].id === messages[0].id;
    if (pausedBecause === "takeover") this.#withhold(this.#latest, "takeover");
    else if (isOvertaken) this.#withhold(this.#latest, "message");
  }

  /** lull hangs up on an agent whose answer is of no use, so its words may come later, or never. */
  #withhold(answer, reason) {
    if (!answer.bubble) this.#timeline.point("agent", "withheld", "withheld");
    const bubble = this.#chat.withheld(answer.parts, `withheld: ${BECAUSE[reason]}`, answer.bubble);
    Object.assign(answer, { reason, bubble, isOwed: false });
  }
}
