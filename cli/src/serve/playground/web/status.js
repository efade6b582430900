// What the conversation is doing, in words. Every deadline shown is lull's own.

import { $, count, duration, write } from "./dom.js";

const PAUSES = {
  takeover: "A human has taken over, and the bot is silent",
  handoff: "The agent has asked for a human",
  turnLimit: "lull takes the person for a bot, and has paused",
};
const TIMERS = {
  delivery: "delivery times out",
  agent: "times out",
  turn: "turn",
  fallback: "fallback",
  handoff: "handoff runs out",
  expire: "session ends",
  nudge: "nudge due",
  erasure: "erasure",
};

/** The agent has a turn, but is not being asked for its answer now. */
const isResting = ({ phase, awaitingReplyTo }) => phase === "processing" && !awaitingReplyTo;

function headline(view, agentError) {
  const { phase, waiting, pausedBecause, session, unsentParts } = view;
  if (pausedBecause) return PAUSES[pausedBecause];
  if (phase === "buffering") return `Holding ${count(waiting.length, "message")}, in case more is coming`;
  if (isResting(view) && agentError) return "The agent has failed, and lull will try again";
  if (phase === "processing" && waiting.length) return "The agent is thinking, and more has come";
  if (phase === "processing") return agentError ? "Trying the agent again" : "The agent is thinking";
  if (phase === "sending") return `Sending, with ${count(unsentParts, "part")} to go`;
  if (session?.status === "expired") return "The session is over; the next message starts a new one";
  return session ? "Waiting for the person" : "Waiting for a first message";
}

/** The name and the time of what comes next. */
function upcoming(view, agentError) {
  if (view.pausedUntil) return ["bot back", view.pausedUntil];
  const isRetry = view.nextTimer === "agent" && isResting(view) && agentError;
  return [isRetry ? "next try" : (TIMERS[view.nextTimer] ?? view.nextTimer), view.nextDeadline];
}

export class Status {
  /** Why this silence has no nudge, though the policy asks for one. */
  whyNoNudge;
  #upcoming = [];
  /** The last message before the last pause. The silence after that one has no nudges. */
  #pausedAfter;

  show(view, agentError) {
    if (view.pausedUntil) this.#pausedAfter = view.session?.lastActivityAt;
    this.whyNoNudge = this.#explainNudge(view);
    this.#upcoming = upcoming(view, agentError);
    write($("state"), headline(view, agentError));
    write($("why"), this.whyNoNudge);
    write($("takeover"), view.pausedUntil ? "Release" : "Take over");
    $("human").hidden = !view.pausedUntil;
  }

  frame(now) {
    const [name, due] = this.#upcoming;
    write($("countdown"), due ? `${name} in ${duration(Math.max(0, due - now), 1)}` : "");
  }

  #explainNudge({ policy: { nudge, expire }, phase, session, nextTimer, pausedUntil }) {
    if (!nudge || !session || session.nudgeCount || phase !== "idle" || pausedUntil || nextTimer === "nudge") return;
    if (this.#pausedAfter === session.lastActivityAt) return "No nudge: the bot was paused after the person last wrote.";
    if (!expire) return;
    if (nudge.after >= expire.after) return "No nudge: the session ends first.";
    if (nudge.hours) return "No nudge: the session ends before one falls due within nudge.hours.";
    // The agent can end a session too, and then there is no silence to explain.
    if (nextTimer !== "expire") return this.whyNoNudge;
    return (
      `No nudge: it fell due ${duration(nudge.after)} after the last message, while lull was still busy with that. ` +
      "It was put off, and the session ends first."
    );
  }
}
