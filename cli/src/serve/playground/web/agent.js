// The agent that the page pretends to be, unless a real one is attached.

import { $, count } from "./dom.js";

export const isPretend = document.body.dataset.agent === "pretend";

function ordinary({ messages }) {
  const { choice } = messages.at(-1);
  const subject = messages.length === 1 ? "that" : `your ${count(messages.length, "message")}`;
  const first = choice ? `You chose "${choice.label}".` : `Here is one answer to ${subject}.`;
  const more = ["Here is a second part.", "And a third.", "And a fourth."];
  return [first, ...more].slice(0, $("parts").valueAsNumber);
}

/** Replies to an output, if it calls for that. A scene may have words of its own. */
export async function answer(output, conversation, scene) {
  const reply = (messages) => conversation.insist("reply", { eventId: output.id, messages });
  if (output.type === "nudge") await reply(["Are you still there?"]);
  if (output.type !== "turn") return;
  await conversation.sleep($("think").valueAsNumber);
  const script = new Map(Object.entries(scene?.answers ?? {}));
  await reply(script.get(output.messages.at(-1).text) ?? ordinary(output));
}
