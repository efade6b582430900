"""A stand-in for the places where providers keep files, and messages that point there."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from typing import Any

from providers import CREDENTIAL, sample


@dataclass
class Page:
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    status: int = 200
    sized: bool = True
    """Whether its length is announced."""
    gate: Event | None = None
    """Its body waits for this."""


def redirect(location: str) -> Page:
    return Page(status=302, headers={"Location": location})


def answer(body: Any, status: int = 200) -> Page:
    return Page(json.dumps(body).encode(), {"Content-Type": "application/json"}, status)


class Storage(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages: dict[str, Page] = {}
        self.asked: list[tuple[str, str | None]] = []
        """Each GET's path, and its Authorization."""
        Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def telegram(self, page: Page, file_id: str = "f1", chat: int = 4711, **fields: Any) -> bytes:
        """Keeps a file, and returns the update that has it as a document."""
        self.pages[f"/bot77:{CREDENTIAL}/getFile?file_id={file_id}"] = answer(
            {"ok": True, "result": {"file_path": f"documents/{file_id}"}}
        )
        self.pages[f"/file/bot77:{CREDENTIAL}/documents/{file_id}"] = page
        update = json.loads(sample("telegram-message"))
        update["message"] |= {"message_id": len(self.pages), "text": None}
        update["message"] |= {
            "chat": {"id": chat, "type": "private"},
            "document": {"file_id": file_id, **fields},
        }
        return json.dumps(update).encode()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()


class Handler(BaseHTTPRequestHandler):
    server: Storage
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        self.server.asked.append((self.path, self.headers["Authorization"]))
        self.send(self.server.pages.get(self.path, Page(status=404)))

    def do_POST(self) -> None:
        """Typing indicators come here too."""
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send(answer({"ok": True}))

    def send(self, page: Page) -> None:
        framing = {"Content-Length": str(len(page.body))} if page.sized else {}
        with suppress(ConnectionError):  # lull may have given up.
            self.send_response(page.status)
            for name, value in (framing | {"Connection": "close"} | page.headers).items():
                self.send_header(name, value)
            self.end_headers()
            if page.gate:
                page.gate.wait()
            self.wfile.write(page.body)
