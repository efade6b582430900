"""Each provider as lull meets it: the webhooks that it signs, and a stand-in for its API."""

import hashlib
import hmac
import json
import re
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Queue
from threading import Thread
from typing import Any
from urllib.parse import parse_qsl

from agents import PATIENCE
from slack_sdk.signature import SignatureVerifier
from twilio.request_validator import RequestValidator

SAMPLES = Path(__file__).parents[2] / "events/webhooks"
SECRET = "webhook-secret"
CREDENTIAL = "sending-credential"
ACCOUNT = "AC00000000000000000000000000000001"
PUBLIC_URL = "https://lull.example/webhooks/twilio?shop=1"

CONVERSATIONS = {
    "whatsapp": "whatsapp:100200300:US.4711",
    "twilio": "twilio:+12025550100:+12025550143",
    "telegram": "telegram:77:4711",
    "slack": "slack:T100:C200:1798880400.000200",
    "sendblue": "sendblue:+12025550100:+12025550143",
    "chatwoot": "chatwoot:3:42",
}


def channels(api_url: str) -> dict[str, dict[str, str]]:
    """Every provider, with every call aimed at `api_url`."""
    settings = {
        "whatsapp": {"appSecret": SECRET, "verifyToken": "verify-me", "accessToken": CREDENTIAL},
        "twilio": {"authToken": SECRET, "publicUrl": f"{PUBLIC_URL}#rc=2&rp=all", "accountSid": ACCOUNT},
        "telegram": {"secretToken": SECRET, "botToken": f"77:{CREDENTIAL}"},
        "slack": {"signingSecret": SECRET, "botToken": CREDENTIAL},
        "sendblue": {"signingSecret": SECRET, "apiKey": "key-id", "apiSecret": CREDENTIAL},
        "chatwoot": {"signingSecret": SECRET, "accessToken": CREDENTIAL},
    }
    return {name: keys | {"apiUrl": api_url} for name, keys in settings.items()}


def sample(name: str, *swaps: tuple[str, str]) -> bytes:
    [file] = SAMPLES.glob(f"{name}.*")
    text = file.read_text(encoding="utf-8")
    for old, new in swaps:
        assert old in text
        text = text.replace(old, new)
    return text.encode()


def sign(
    provider: str, body: bytes, secret: str = SECRET, age: int = 0, url: str = PUBLIC_URL
) -> dict[str, str]:
    """The headers that a provider sends with a body, from its own SDK where that can sign."""
    at = str(int(time.time()) - age)

    def sha256(signed: bytes) -> str:
        return "sha256=" + hmac.new(secret.encode(), signed, hashlib.sha256).hexdigest()

    match provider:
        case "whatsapp":
            return {"X-Hub-Signature-256": sha256(body)}
        case "twilio":
            fields = dict(parse_qsl(body.decode(), keep_blank_values=True))
            return {"X-Twilio-Signature": RequestValidator(secret).compute_signature(url, fields)}
        case "telegram":
            return {"X-Telegram-Bot-Api-Secret-Token": secret}
        case "slack":
            signature = SignatureVerifier(secret).generate_signature(timestamp=at, body=body)
            return {"X-Slack-Signature": str(signature), "X-Slack-Request-Timestamp": at}
        case "sendblue":
            return {"sb-signing-secret": secret}
        case _:
            return {"X-Chatwoot-Signature": sha256(f"{at}.".encode() + body), "X-Chatwoot-Timestamp": at}


def taken(message_id: str) -> dict[str, Any]:
    """An answer that each provider's reader takes for success."""
    names = {"sid": message_id, "id": message_id, "message_handle": message_id}
    nested = {"messages": [{"id": message_id}], "result": {"message_id": message_id}}
    return names | nested | {"ok": True, "status": "QUEUED"}


@dataclass
class ApiCall:
    """A call of a provider's API. One that sends a message waits for the test to answer it."""

    path: str
    headers: dict[str, str]
    fields: dict[str, Any]
    at: float = field(default_factory=time.monotonic)
    response: Future[tuple[int, dict[str, str], Any] | None] = field(default_factory=Future)

    @property
    def text(self) -> str | None:
        text = self.fields.get("text") or self.fields.get("content") or self.fields.get("Body")
        return text["body"] if isinstance(text, dict) else text

    @property
    def is_send(self) -> bool:
        """Whether it does something lasting, unlike a typing indicator or the answer to a press."""
        is_courtesy = re.search("typing|ChatAction|setStatus|CallbackQuery", self.path, re.IGNORECASE)
        return not is_courtesy and "typing_indicator" not in self.fields

    def take(self, message_id: str) -> None:
        self.respond(200, taken(message_id))

    def respond(self, status: int, body: Any, headers: dict[str, str] | None = None) -> None:
        self.response.set_result((status, headers or {}, body))

    def hang_up(self) -> None:
        self.response.set_result(None)


class Api(ThreadingHTTPServer):
    """Stands in for every provider."""

    request_queue_size = 1024

    def __init__(self, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.sends: Queue[ApiCall] = Queue()
        self.indicators: Queue[ApiCall] = Queue()
        self.polls: Queue[ApiCall] = Queue()
        Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def send(self) -> ApiCall:
        return self.sends.get(timeout=PATIENCE)

    def send_by(self, sdk: Callable[[], object]) -> ApiCall:
        """The call that a provider's SDK makes."""
        with ThreadPoolExecutor() as pool:
            sending = pool.submit(sdk)
            (sent := self.send()).take("sdk")
            sending.result()
        return sent

    def indicator(self) -> ApiCall:
        return self.indicators.get(timeout=PATIENCE)

    def poll(self) -> ApiCall:
        return self.polls.get(timeout=PATIENCE)

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()


class Handler(BaseHTTPRequestHandler):
    server: Api

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        fields = json.loads(body) if "json" in self.headers["content-type"] else dict(parse_qsl(body))
        call = ApiCall(self.path, {name.lower(): value for name, value in self.headers.items()}, fields)
        if self.path.endswith("/getUpdates"):
            self.server.polls.put(call)
        elif not call.is_send:
            call.respond(200, {"ok": True})
            self.server.indicators.put(call)
        else:
            self.server.sends.put(call)
        if response := call.response.result():
            status, headers, answer = response
            with suppress(ConnectionError):  # lull may have given up.
                self.send_response(status)
                for name, value in (headers | {"Content-Type": "application/json"}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(answer).encode())
