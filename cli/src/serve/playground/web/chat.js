// The chat as the person sees it, and in dashed lines what they never see.

import { $, element, log } from "./dom.js";

const FATES = { duplicate: "redelivered, and dropped", paused: "left to the human", dropped: "dropped" };
const CAUSES = { operator: "a human", business: "the business", interim: "while it works", fallback: "the fallback" };

const span = (text) => element("span", "", text);
const bubble = (kind, note, ...content) => element("div", `bubble ${kind}`, ...content, note && element("small", "", note));

export class Chat {
  #list = $("chat");
  #choose;
  #lastPart;

  constructor(choose) {
    this.#choose = choose;
    this.#list.replaceChildren();
  }

  message(text, status) {
    log(this.#list, bubble(status === "duplicate" ? "person drop" : "person", FATES[status], span(text)));
  }

  /** A file is named and not fetched, since the page loads nothing from elsewhere. */
  part({ cause, text, media, template, choices = [] }) {
    const buttons = choices.map((choice) => {
      const button = element("button", "", choice.label);
      button.addEventListener("click", () => this.#choose(choice));
      return button;
    });
    const content = [
      media && element("code", "", `${media.kind}: ${media.filename ?? media.url}`),
      template && element("code", "", `template: ${template.name}`),
      span(text),
      buttons.length && element("div", "row", ...buttons),
    ];
    const entry = log(this.#list, bubble(cause === "operator" ? "human" : "agent", CAUSES[cause], ...content));
    if (cause === "reply") this.#lastPart = entry;
  }

  /** Shows parts where they would have come. */
  cancelled(parts, note) {
    const bubbles = parts.map((text) => bubble("cancelled", note, element("s", "", text)));
    if (this.#lastPart) this.#lastPart.after(...bubbles);
    else this.#list.append(...bubbles);
    this.#list.scrollTop = this.#list.scrollHeight;
  }

  /** Shows an answer that was not sent, in place of what was known of it before. */
  withheld(parts, note, before) {
    const entry = bubble("withheld", note, parts ? element("s", "", parts.join("\n")) : span("An unfinished answer"));
    if (before) before.replaceWith(entry);
    else this.#list.append(entry);
    this.#list.scrollTop = this.#list.scrollHeight;
    return entry;
  }

  note(text) {
    log(this.#list, element("p", "note", text));
  }
}
