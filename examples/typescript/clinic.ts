// A clinic's receptionist, which keeps no state of its own. See docs/writing-an-agent.md.

import { createServer, type IncomingMessage } from "node:http";
import { buffer } from "node:stream/consumers";
import OpenAI from "openai";
import { Webhook } from "standardwebhooks";

/** What this agent reads of lull's request. */
interface Turn {
  type: string;
  id: string;
  conversationId: string;
  text: string;
  messages: { choice?: { label: string }; media?: { kind: string; url: string }[] }[];
  history?: Line[];
  context?: Line[];
  interrupted?: { cancelled: string[]; unsure?: string[] };
  apiUrl: string;
  commit: { token: string };
}
type Line = { role: string; text: string; at: number };

const { MODEL: model = "", LULL_AGENT_SECRET = "", PORT = "8000" } = process.env;
if (!model || !LULL_AGENT_SECRET) throw new Error("set MODEL and LULL_AGENT_SECRET");
const openai = new OpenAI();
const webhook = new Webhook(LULL_AGENT_SECRET);

const SLOTS = ["Tuesday 10:00", "Wednesday 14:30"];
const PROMPT = `You are a clinic's receptionist in a chat. Be brief. The free slots are ${SLOTS.join(", ")}.`;
const SLOT = { type: "object", properties: { slot: { type: "string", enum: SLOTS } }, required: ["slot"] };
const tools: OpenAI.ChatCompletionTool[] = [
  { type: "function", function: { name: "offer", description: "Show the free slots as buttons." } },
  { type: "function", function: { name: "book", description: "Book a slot.", parameters: SLOT } },
];

async function handle(request: IncomingMessage): Promise<[status: number, body: object]> {
  let output;
  try {
    output = webhook.verify(await buffer(request), request.headers as Record<string, string>) as Turn;
  } catch {
    return [401, {}];
  }
  return [200, output.type === "turn" ? await answer(output) : { silence: true }]; // Or a nudge or an expire.
}

async function answer(turn: Turn) {
  const completion = await openai.chat.completions.create({ model, messages: await chat(turn), tools });
  const said = completion.choices[0]?.message;
  const tool = said?.tool_calls?.find((call) => call.type === "function")?.function;
  if (!tool) return { message: said?.content };
  if (tool.name === "offer") {
    return { message: { text: "When suits you?", choices: SLOTS.map((id) => ({ id, label: id })) } };
  }

  const { slot } = JSON.parse(tool.arguments) as { slot: string };
  if (!SLOTS.includes(slot)) throw new Error("the model made a slot up"); // lull will offer the turn again.
  // If it is not granted, the person has written since, and a newer turn follows.
  if ((await tellLull(turn, "commit")) !== "granted") return { silence: true };
  await tellLull(turn, "say", { messages: ["One moment."] });
  console.log("booked", slot); // Your side effect. lull will not run this turn again.
  return { message: `You are booked for **${slot}**.` };
}

/** All that the model should know, in the order in which it happened. */
async function chat({ history = [], context = [], interrupted, ...turn }: Turn) {
  // Context can be older than the session, as yesterday's reminder is.
  const older = context.filter(({ at, role }) => !history.some((line) => line.at === at && line.role === role));
  const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: "system", content: PROMPT }];
  for (const { role, text } of [...older, ...history]) {
    const who = role === "operator" || role === "business" ? `[${role}] ` : "";
    messages.push({ role: role === "person" ? "user" : "assistant", content: who + text });
  }
  if (interrupted) {
    // History has what went out, and this has what did not.
    const unseen = JSON.stringify([...interrupted.cancelled, ...(interrupted.unsure ?? [])]);
    messages.push({ role: "system", content: `Your last reply was cut off. Not seen: ${unseen}` });
  }

  const content: OpenAI.ChatCompletionContentPart[] = [{ type: "text", text: turn.text }];
  for (const { choice, media = [] } of turn.messages) {
    if (choice) content.push({ type: "text", text: `[chose ${choice.label}]` });
    for (const image of media.filter(({ kind }) => kind === "image")) {
      const file = await fetch(image.url); // Here, since the model's host may not be able to reach lull.
      const data = Buffer.from(await file.arrayBuffer()).toString("base64");
      const url = `data:${file.headers.get("content-type")};base64,${data}`;
      if (file.ok) content.push({ type: "image_url", image_url: { url } });
    }
  }
  messages.push({ role: "user", content });
  return messages;
}

async function tellLull(turn: Turn, kind: string, fields = {}) {
  const response = await fetch(`${turn.apiUrl}/v1/${kind}`, {
    method: "POST",
    headers: { authorization: `Bearer ${turn.commit.token}` },
    body: JSON.stringify({ conversationId: turn.conversationId, eventId: turn.id, ...fields }),
  });
  if (!response.ok) throw new Error(`lull answered ${response.status} to ${kind}`);
  return ((await response.json()) as { status: string }).status;
}

createServer((request, response) => {
  handle(request).then(
    ([status, body]) => response.writeHead(status).end(JSON.stringify(body)),
    (error) => {
      console.error(error);
      response.writeHead(500).end();
    },
  );
}).listen(Number(PORT), "127.0.0.1");
