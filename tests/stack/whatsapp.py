"""A person on WhatsApp, as a deployed stack meets them."""

import json
import time
from itertools import count
from typing import Any
from uuid import uuid4

from harness import Chat, Json, Stack, Subscriber
from providers import sample, sign

PHONES = count(12025550160)


class Person:
    def __init__(self, stack: Stack, bus: Subscriber) -> None:
        self.stack = stack
        self.phone = str(next(PHONES))
        self.chat = Chat(stack, bus, f"whatsapp:100200300:{self.phone}")

    def write(self, text: str) -> None:
        self._send("text", {"body": text})

    def press(self, button: Json) -> None:
        self._send("interactive", {"type": "button_reply", "button_reply": button["reply"]})

    def receive(self, call: Any) -> Any:
        """Takes a call of the API and reports that its message went out. Returns the call."""
        assert call.fields["to"] == self.phone
        call.take(message_id := f"wamid.{uuid4()}")
        self._post(statuses=[{"id": message_id, "status": "sent", "recipient_id": self.phone}])
        return call

    def _send(self, kind: str, content: Json) -> None:
        head = {"from": self.phone, "id": f"wamid.{uuid4()}", "timestamp": str(int(time.time()))}
        self._post(messages=[head | {"type": kind, kind: content}])

    def _post(self, **fields: Any) -> None:
        webhook = json.loads(sample("whatsapp-message"))
        [change] = webhook["entry"][0]["changes"]
        change["value"] = {"metadata": change["value"]["metadata"], **fields}
        body = json.dumps(webhook).encode()
        response = self.stack.request("POST", "/webhooks/whatsapp", body, sign("whatsapp", body))
        assert response.status == 200, response
