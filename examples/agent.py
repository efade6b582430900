"""An agent for `lull serve --agent http://127.0.0.1:8000`. See docs/agents.md."""

import base64
import hmac
import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.request import Request, urlopen

SECRET = os.environ.get("LULL_AGENT_SECRET") or sys.exit("Set LULL_AGENT_SECRET to the one that lull has.")
KEY = base64.b64decode(SECRET.removeprefix("whsec_"))


def answer(turn: dict[str, Any]) -> dict[str, Any]:
    text = f"You said: {turn['text']}"  # CALL YOUR MODEL HERE.
    if "book" not in turn["text"].lower():
        return {"message": text}
    if not commit(turn):  # The person has written since: a newer turn will follow.
        return {"silence": True}
    print("booked", flush=True)  # Your side effect. lull will not run this turn again.
    return {"messages": [text, "It is booked."]}


def commit(turn: dict[str, Any]) -> bool:
    body = json.dumps({"conversationId": turn["conversationId"], "eventId": turn["id"]}).encode()
    request = Request(turn["commit"]["url"], body, {"Authorization": f"Bearer {turn['commit']['token']}"})
    with urlopen(request, timeout=10) as response:
        return bool(json.load(response)["status"] == "granted")


class Agent(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        id_, at, given = (
            self.headers.get(f"webhook-{name}", "") for name in ("id", "timestamp", "signature")
        )
        wanted = b"v1," + base64.b64encode(hmac.digest(KEY, f"{id_}.{at}.".encode() + body, "sha256"))
        signed = any(hmac.compare_digest(wanted, each) for each in given.encode().split())
        if not signed or abs(time.time() - int(at)) > 300:
            return self.send_error(401)
        output = json.loads(body)  # A turn, or a nudge or an expire if the policy has them.
        reply = answer(output) if output["type"] == "turn" else {"silence": True}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


ADDRESS = os.environ.get("AGENT_HOST", "127.0.0.1"), int(os.environ.get("PORT", "8000"))
ThreadingHTTPServer(ADDRESS, Agent).serve_forever()
