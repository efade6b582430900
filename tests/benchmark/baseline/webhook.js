// WhatsApp's webhook: messages, and the status that lets a reply's second part go.

/* global BLIND */

import { createHmac, timingSafeEqual } from "node:crypto";
import { apply } from "./apply.js";
import { serve } from "./runtime.js";
import { send, settings } from "./whatsapp.js";

serve(async ({ headers, body }) => {
  const at = Date.now();
  const expected = createHmac("sha256", (await settings()).appSecret)
    .update(body)
    .digest();
  const given = Buffer.from(headers["x-hub-signature-256"]?.slice("sha256=".length) ?? "", "hex");
  if (given.length !== expected.length || !timingSafeEqual(given, expected)) return { statusCode: 401 };

  for (const { value } of JSON.parse(body).entry.flatMap(({ changes }) => changes)) {
    const conversation = (phone) => `whatsapp:${value.metadata.phone_number_id}:${phone}`;
    for (const { id, from, text } of value.messages ?? []) {
      await apply(conversation(from), { type: "message", id, text: text.body, at });
    }
    for (const { id, status, recipient_id } of value.statuses ?? []) {
      if (BLIND || status !== "sent") continue;
      const rest = await apply(conversation(recipient_id), { type: "sent", id });
      for (const text of rest) await send(conversation(recipient_id), text);
    }
  }
  return { statusCode: 200 };
});
