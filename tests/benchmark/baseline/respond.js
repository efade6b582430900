// Takes a turn from the bus to the agent, and starts sending its answer.

/* global BLIND */

import { apply, load } from "./apply.js";
import { serve } from "./runtime.js";
import { postJson, send, showTyping } from "./whatsapp.js";

serve(async ({ detail: turn }) => {
  const { conversationId, messages } = turn;
  const [{ messages: parts }] = await Promise.all([
    postJson(process.env.LULL_AGENT_URL, turn),
    showTyping(conversationId, messages.at(-1).id),
  ]);
  if (BLIND) {
    for (const text of parts) await send(conversationId, text);
    return null;
  }
  const known = await load(conversationId);
  if (known.state.buffer.length > 0) {
    await apply(conversationId, { type: "withheld", messages }, known);
  } else {
    const id = await send(conversationId, parts[0]);
    await apply(conversationId, { type: "sending", id, rest: parts.slice(1) }, known);
  }
  return null;
});
