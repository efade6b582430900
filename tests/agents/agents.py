"""Agents for tests to attach: one that the test plays, and the example."""

import json
import os
import socket
import ssl
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Queue
from threading import Thread
from typing import Any
from urllib.parse import urlsplit

from standardwebhooks import Webhook

PATIENCE = 45
EXAMPLE = Path(__file__).parents[2] / "examples/agent.py"


def post(url: str, body: bytes, headers: dict[str, str]) -> tuple[int, bytes]:
    connection = HTTPConnection(urlsplit(url).netloc, timeout=PATIENCE)
    connection.request("POST", urlsplit(url).path or "/", body, headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


@dataclass
class Call:
    """A request that waits for the test to answer it."""

    headers: dict[str, str]
    body: bytes
    response: Future[tuple[int, dict[str, str], bytes]] = field(default_factory=Future)

    @property
    def request(self) -> Any:
        return json.loads(self.body)

    def answer(self, **answer: Any) -> None:
        self.respond(200, json.dumps(answer).encode())

    def respond(self, status: int, body: bytes = b"", **headers: str) -> None:
        self.response.set_result((status, headers, body))

    def commit(self) -> str:
        """Commits with only what the request holds, and returns the status."""
        return self._post(self.request["commit"]["url"], {})

    def tell(self, kind: str, **fields: Any) -> str:
        """The same for a `say`, a `reply` or a `fail`."""
        return self._post(f"{self.request['apiUrl']}/v1/{kind}", fields)

    def _post(self, url: str, fields: dict[str, Any]) -> str:
        body = {"conversationId": self.request["conversationId"], "eventId": self.request["id"], **fields}
        headers = {"Authorization": f"Bearer {self.request['commit']['token']}"}
        status, answer = post(url, json.dumps(body).encode(), headers)
        assert status == 200, answer
        return str(json.loads(answer)["status"])


class PlayedAgent(ThreadingHTTPServer):
    """Holds each request for the test. Set `secret` before taking the first."""

    secret = ""
    request_queue_size = 1024

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Holder)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/turn"
        self.calls: Queue[Call] = Queue()
        Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def call(self) -> Call:
        """The next request, which the official Standard Webhooks package must accept."""
        call = self.calls.get(timeout=PATIENCE)
        assert Webhook(self.secret).verify(call.body, call.headers)["id"] == call.headers["webhook-id"]
        return call

    def answer_all(self, answer: Callable[[Call], None]) -> None:
        """From now on, the test need not."""

        def work() -> None:
            while True:
                answer(self.calls.get())

        Thread(target=work, daemon=True).start()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()


class Holder(BaseHTTPRequestHandler):
    server: PlayedAgent

    def do_POST(self) -> None:
        call = Call(dict(self.headers), self.rfile.read(int(self.headers["content-length"])))
        self.server.calls.put(call)
        status, headers, body = call.response.result()
        with suppress(ConnectionError):  # lull may have hung up.
            self.send_response(status)
            for name, value in (headers | {"Content-Length": str(len(body))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)


@dataclass
class Example:
    url: str
    process: subprocess.Popen[str]

    def side_effects(self) -> list[str]:
        """Stops the example, and returns what it printed."""
        self.process.kill()
        return self.process.communicate()[0].splitlines()


@contextmanager
def run_example(secret: str, port: int) -> Iterator[Example]:
    # -S leaves it the standard library alone.
    environment = {"LULL_AGENT_SECRET": secret, "PORT": str(port), "PATH": os.defpath}
    with subprocess.Popen(
        [sys.executable, "-S", EXAMPLE], env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            while process.poll() is None:
                with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.02)
            yield Example(f"http://127.0.0.1:{port}", process)
        finally:
            process.kill()
