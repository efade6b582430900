// WhatsApp's settings, and its API.

import { GetSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";

let cached;

export async function settings() {
  if (!cached) {
    const read = new GetSecretValueCommand({ SecretId: process.env.LULL_CHANNELS_SECRET });
    cached = JSON.parse((await new SecretsManagerClient().send(read)).SecretString).whatsapp;
  }
  return cached;
}

export async function postJson(url, body, headers) {
  const response = await fetch(url, { method: "POST", body: JSON.stringify(body), headers });
  if (!response.ok) throw new Error(`it answered ${response.status}`);
  return response.json();
}

async function call(line, fields) {
  const { apiUrl, accessToken } = await settings();
  const headers = { authorization: `Bearer ${accessToken}`, "content-type": "application/json" };
  return postJson(`${apiUrl}/${line}/messages`, { messaging_product: "whatsapp", ...fields }, headers);
}

/** Gives WhatsApp's id for the message. */
export async function send(conversationId, body) {
  const [, line, to] = conversationId.split(":");
  return (await call(line, { to, type: "text", text: { body } })).messages[0].id;
}

export function showTyping(conversationId, message_id) {
  return call(conversationId.split(":")[1], {
    status: "read",
    message_id,
    typing_indicator: { type: "text" },
  });
}
