"""A clinic's receptionist, which keeps no state of its own. See docs/writing-an-agent.md."""

import base64
import json
import os
from typing import Any

import requests
from flask import Flask, abort, request
from openai import OpenAI
from standardwebhooks import Webhook, WebhookVerificationError

MODEL = os.environ["MODEL"]
SLOTS = ["Tuesday 10:00", "Wednesday 14:30"]
PROMPT = f"You are a clinic's receptionist in a chat. Be brief. The free slots are {', '.join(SLOTS)}."
SLOT = {"type": "object", "properties": {"slot": {"type": "string", "enum": SLOTS}}, "required": ["slot"]}
TOOLS: Any = [
    {"type": "function", "function": {"name": "offer", "description": "Show the free slots as buttons."}},
    {"type": "function", "function": {"name": "book", "description": "Book a slot.", "parameters": SLOT}},
]

app, openai, webhook = Flask(__name__), OpenAI(), Webhook(os.environ["LULL_AGENT_SECRET"])


@app.post("/")
def handle() -> dict[str, Any]:
    try:
        output = webhook.verify(request.get_data(), dict(request.headers))
    except (WebhookVerificationError, ValueError):
        abort(401)
    return answer(output) if output["type"] == "turn" else {"silence": True}  # Or a nudge or an expire.


def answer(turn: dict[str, Any]) -> dict[str, Any]:
    said = openai.chat.completions.create(model=MODEL, messages=chat(turn), tools=TOOLS).choices[0].message
    tool = next((call.function for call in said.tool_calls or [] if call.type == "function"), None)
    if tool is None:
        return {"message": said.content}
    if tool.name == "offer":
        return {"message": {"text": "When suits you?", "choices": [{"id": s, "label": s} for s in SLOTS]}}

    slot = json.loads(tool.arguments)["slot"]
    if slot not in SLOTS:
        raise ValueError("the model made a slot up")  # lull will offer the turn again.
    if tell_lull(turn, "commit") != "granted":  # The person has written since, and a newer turn follows.
        return {"silence": True}
    tell_lull(turn, "say", messages=["One moment."])
    print("booked", slot, flush=True)  # Your side effect. lull will not run this turn again.
    return {"message": f"You are booked for **{slot}**."}


def chat(turn: dict[str, Any]) -> list[Any]:
    """All that the model should know, in the order in which it happened."""
    history = turn.get("history", [])
    known = {(line["at"], line["role"]) for line in history}
    # Context can be older than the session, as yesterday's reminder is.
    lines = [line for line in turn.get("context", []) if (line["at"], line["role"]) not in known] + history
    messages: list[Any] = [{"role": "system", "content": PROMPT}]
    for line in lines:
        who = f"[{line['role']}] " if line["role"] in ("operator", "business") else ""
        messages.append(
            {"role": "user" if line["role"] == "person" else "assistant", "content": who + line["text"]}
        )
    if cut := turn.get("interrupted"):  # History has what went out, and this has what did not.
        unseen = json.dumps(cut["cancelled"] + cut.get("unsure", []), ensure_ascii=False)
        messages.append({"role": "system", "content": f"Your last reply was cut off. Not seen: {unseen}"})

    content: list[Any] = [{"type": "text", "text": turn["text"]}]
    for message in turn["messages"]:
        if choice := message.get("choice"):
            content.append({"type": "text", "text": f"[chose {choice['label']}]"})
        for media in message.get("media", []):
            # Fetched here, since the model's host may not be able to reach lull.
            if media["kind"] == "image" and (file := requests.get(media["url"], timeout=30)).ok:
                url = f"data:{file.headers['content-type']};base64,{base64.b64encode(file.content).decode()}"
                content.append({"type": "image_url", "image_url": {"url": url}})
    return [*messages, {"role": "user", "content": content}]


def tell_lull(turn: dict[str, Any], kind: str, **fields: Any) -> str:
    body = {"conversationId": turn["conversationId"], "eventId": turn["id"], **fields}
    headers = {"Authorization": f"Bearer {turn['commit']['token']}"}
    response = requests.post(f"{turn['apiUrl']}/v1/{kind}", json=body, headers=headers, timeout=10)
    response.raise_for_status()
    return str(response.json()["status"])


if __name__ == "__main__":
    app.run(port=int(os.environ.get("PORT", "8000")))
