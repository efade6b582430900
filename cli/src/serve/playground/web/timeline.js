// The timeline. Marks are placed in seconds, and the strip slides under a fixed "now".

import { $, element } from "./dom.js";

/** Marks that are kept in each lane: more than fit on any screen. */
const KEPT = 100;

export class Timeline {
  /** The server's clock less this browser's. */
  #skew = 0;
  #origin;
  /** Each lane's marks, in order of time. */
  #lanes = { person: [], lull: [], agent: [] };
  /** The bars that have not ended, by kind. */
  #bars = {};

  constructor() {
    $("strip").replaceChildren();
  }

  get now() {
    return performance.now() + this.#skew;
  }

  show({ at, phase, nextTimer, nextDeadline, pausedUntil, awaitingReplyTo }) {
    // A slow answer makes the server's clock look behind, so a small step back is not taken.
    const skew = at - performance.now();
    if (!this.#origin || skew > this.#skew || skew < this.#skew - 1000) this.#skew = skew;
    this.#origin ??= at;
    this.#bar("lull", "wait", "waiting", phase === "buffering" && (nextTimer === "turn" ? nextDeadline : at));
    this.#bar("lull", "human", "paused", pausedUntil);
    this.#bar("agent", "agent", "thinking", phase === "processing" && awaitingReplyTo && at);
  }

  point(lane, kind, label, at = this.now) {
    this.#mark(lane, `point ${kind}`, label, at);
  }

  frame() {
    if (this.#bars.agent) this.#stretch(this.#bars.agent, this.now);
    this.#set($("strip"), "--now", this.now - this.#origin);
  }

  /** Draws a bar on to `until`, or without that, ends it. */
  #bar(lane, kind, label, until) {
    const bar = until ? (this.#bars[kind] ??= this.#mark(lane, `bar ${kind}`, label, this.now)) : this.#bars[kind];
    if (bar) this.#stretch(bar, until || Math.min(bar.until, this.now));
    if (!until) delete this.#bars[kind];
  }

  #stretch(bar, until) {
    bar.until = until;
    this.#set(bar.node, "--for", Math.max(0, until - bar.at));
  }

  /** A label has room until the next mark in its lane, and is left out if that is too little. */
  #mark(lane, kind, label, at) {
    const node = element("div", `mark ${kind}`, label && element("span", "", element("i", "", label)));
    const [marks, mark] = [this.#lanes[lane], { node, at }];
    node.dataset.lane = lane;
    this.#set(node, "--at", at - this.#origin);
    $("strip").append(node);
    marks.push(mark);
    marks.sort((one, other) => one.at - other.at);
    if (marks.length > KEPT) marks.shift().node.remove();
    marks.slice(1).forEach((next, index) => this.#set(marks[index].node, "--room", next.at - marks[index].at));
    return mark;
  }

  #set(node, property, ms) {
    node.style.setProperty(property, ms / 1000);
  }
}
