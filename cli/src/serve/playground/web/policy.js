// The policy panel. The user's overrides last from one conversation to the next, and a scene's do not.

import { isPretend } from "./agent.js";
import { $, duration, write } from "./dom.js";

/** Erases a conversation that the page could not. */
const SAFETY_NET = { retentionMs: "1h" };

/** The user's overrides. They begin with times short enough to watch, and a session that outlasts a takeover. */
let own = {
  quietMs: 3000,
  maxWaitMs: 10000,
  nudge: { after: 15000, max: 1 },
  expire: { after: "5m" },
  takeoverTtlMs: "2m",
  // An attached agent has replies on already, with the service's own settings.
  ...(isPretend && { reply: {} }),
};
/** The JSON that was last put in the box. Anything else there is the user's draft. */
let shownJson = "";

/** For each slider, the key that it sets. A feature has its time in `after`, and is off at zero. */
export const SLIDERS = {
  quiet: { key: "quietMs" },
  "max-wait": { key: "maxWaitMs" },
  nudge: { key: "nudge", feature: { max: 1 } },
  expire: { key: "expire", feature: {} },
};

/** The label tells the truth even where the slider's range or steps cannot. */
export function labelSlider(id, ms = $(id).valueAsNumber * 1000) {
  const words = !ms && SLIDERS[id]?.feature ? "off" : duration(ms);
  $(id).ariaValueText = $(id).previousElementSibling.textContent = words;
}

export class Policy {
  #conversation;
  #scene;
  #inForce;
  #lastChange = Promise.resolve();

  constructor(conversation, scene) {
    this.#conversation = conversation;
    // A scene needs its answers.
    this.#scene = scene ? { ...scene, ...((own.reply === null || (isPretend && !own.reply)) && { reply: {} }) } : {};
  }

  /** Gives lull the overrides as they stand. */
  apply() {
    return this.#change(() => [own, this.#scene]);
  }

  slide(id) {
    const [{ key, feature }, ms] = [SLIDERS[id], $(id).valueAsNumber * 1000];
    if (!feature) return this.set(key, () => ms);
    return this.set(key, () => (ms ? { ...(own[key] ?? this.#inForce[key] ?? feature), after: ms } : null));
  }

  /** Sets one key, to a value that is worked out once earlier changes are through. */
  set(key, value) {
    const others = () => Object.fromEntries(Object.entries(this.#scene).filter(([other]) => other !== key));
    return this.#change(() => [{ ...own, [key]: value() }, others()]);
  }

  async replace(json) {
    let overrides;
    try {
      overrides = JSON.parse(json);
    } catch (cause) {
      throw new Error(`The policy is not valid JSON: ${cause.message}`, { cause });
    }
    await this.#change(() => [overrides, {}]);
    if ($("policy-json").value === json) shownJson = json;
  }

  /** Changes go one at a time. After each the panel shows what is in force, so never a refused value. */
  #change(next) {
    const change = this.#lastChange.then(async () => {
      const [overrides, scene] = next();
      // What is no object goes as it is, for lull to refuse.
      const policy = overrides?.constructor === Object ? { ...SAFETY_NET, ...overrides, ...scene } : overrides;
      try {
        await this.#conversation.post("policy", { policy });
        [own, this.#scene] = [overrides, scene];
        this.#inForce = (await this.#conversation.view()).policy;
      } finally {
        if (this.#inForce) this.#show();
      }
    });
    this.#lastChange = change.catch(() => {});
    return change;
  }

  #show() {
    for (const [id, { key, feature }] of Object.entries(SLIDERS)) {
      const ms = feature ? (this.#inForce[key]?.after ?? 0) : this.#inForce[key];
      $(id).value = ms / 1000;
      labelSlider(id, ms);
    }
    $("adaptive").checked = this.#inForce.adaptive;
    const keys = Object.keys(this.#scene).join(", ");
    write($("borrowed"), keys && `For this scene only: ${keys}`);
    // Writing to the box would drop the selection of someone who is about to type over it.
    const box = $("policy-json");
    if (box.value === shownJson && box !== document.activeElement) box.value = shownJson = JSON.stringify(own, null, 2);
  }
}
