// A card for each output: what it means, its words, and folded away its JSON.

import { $, count, element, log } from "./dom.js";

const TURN_REASONS = {
  quiet: "the person fell quiet",
  maxWait: "the longest wait ran out",
  full: "no more would fit",
  reset: "the conversation was reset",
};
const DROP_REASONS = { duplicate: "it had arrived before", paused: "the bot is paused" };

const line = (text) => text && element("span", "", text);
const aside = (label, text) => element("span", "aside", element("i", "", `${label}: `), text);

function describeTurn({ messages, reason, supersedes, context = [], interrupted }, retries) {
  const why = retries ? "offered again" : (TURN_REASONS[reason] ?? reason);
  const notes = [count(messages.length, "message"), why, supersedes && !retries && "restarted"];
  return [
    notes.filter(Boolean).join(" · "),
    ...["sent", "cancelled", "unsure"].flatMap((fate) => interrupted?.[fate]?.map((text) => aside(fate, text)) ?? []),
    ...context.map(({ role, text, unanswered }) => aside(`context, ${role}${unanswered ? ", unanswered" : ""}`, text)),
    ...messages.flatMap(({ text, choice }) => [line(text), choice && aside("choice", choice.id)]),
  ];
}

/** A note on what an output means, and then its lines. */
function describe(output, { whyNoNudge, retries }) {
  switch (output.type) {
    case "turn":
      return describeTurn(output, retries);
    case "drop":
      return [DROP_REASONS[output.reason] ?? output.reason, line(output.message?.text)];
    case "send": {
      const choices = output.choices?.map(({ label }) => label).join(", ");
      const note = `${output.cause} · part ${output.part} of ${output.parts}`;
      return [note, line(output.text), choices && aside("choices", choices)];
    }
    case "nudge":
      return ["the person has been silent for a while"];
    case "expire":
      return ["the session is over", whyNoNudge && element("span", "aside", whyNoNudge)];
    case "handoff":
      return ["the agent asks for a human"];
    default:
      return [output.reason, line(output.error)];
  }
}

export function showOutput(output, background) {
  const [note, ...lines] = describe(output, background);
  const summary = element("summary", "", element("b", "", output.type), element("small", "", note), ...lines);
  const json = element("pre", "", JSON.stringify(output, null, 2));
  log($("outputs"), element("details", `output ${output.type}`, summary, json));
}
