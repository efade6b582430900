"""The real `lull serve` and `redis-server`, as processes that a test starts and ends."""

import http.client
import json
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, TypeVar

ROOT = Path(__file__).parents[2]
LULL = ROOT / "target/debug/lull"
TOKEN = "the-control-token"
INGEST_TOKEN = "the-ingest-token"

T = TypeVar("T")
Json = dict[str, Any]


def until(check: Callable[[], T | None]) -> T:
    """Waits for a true result. The limit is so long that only a fault meets it."""
    give_up = time.monotonic() + 30
    while not (result := check()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)
    return result


class Lull:
    def __init__(self, folder: Path, *args: str, policy: Json | None = None, **variables: str) -> None:
        tokens = {"LULL_TOKEN": TOKEN, "LULL_INGEST_TOKEN": INGEST_TOKEN}
        port = [] if "--port" in args else ["--port", "0"]
        self.process = subprocess.Popen(
            [LULL, "serve", *port, *args],
            cwd=folder,
            env={**tokens, "LULL_POLICY": json.dumps(policy or {}), **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            restore_signals=False,  # SIGXFSZ stays ignored, so a limit on file size acts as a full disk.
        )
        self.stdout: list[str] = []
        self.stderr: list[str] = []
        self._readers = [
            threading.Thread(target=self._collect, args=pair)
            for pair in [(self.process.stdout, self.stdout), (self.process.stderr, self.stderr)]
        ]
        for reader in self._readers:
            reader.start()
        until(lambda: "lull is listening" in self.log or not self._readers[1].is_alive())

    @staticmethod
    def _collect(pipe: IO[str], lines: list[str]) -> None:
        with pipe:
            while line := pipe.readline():
                lines.append(line)

    @property
    def log(self) -> str:
        return "".join(self.stderr)

    def printed(self, words: str) -> str:
        """The rest of the line on stderr that has these words."""
        assert words in self.log, self.log
        return self.log.partition(words)[2].partition("\n")[0]

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection(self.printed("lull is listening on http://"), timeout=30)

    def request(self, path: str, body: Json | None = None, token: str = TOKEN) -> tuple[int, Json]:
        connection = self.connect()
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body))
        connection.request(method, path, data, {"Authorization": f"Bearer {token}"} if token else {})
        response = connection.getresponse()
        answer = json.load(response)
        connection.close()
        return response.status, answer

    def say(self, conversation: str, text: str) -> str:
        """Sends a message whose id is its text, and gives its status or its error's code."""
        body = {"conversationId": conversation, "messageId": text, "text": text}
        _, answer = self.request("/v1/message", body)
        return str(answer.get("status") or answer["error"]["code"])

    def outputs(self, kind: str | None = None) -> list[Json]:
        return [output for output in map(json.loads, list(self.stdout)) if kind in (None, output["type"])]

    def end(self, how: signal.Signals | None = signal.SIGKILL) -> int:
        """Sends a signal, if one is given, and waits for the exit code."""
        if how:
            self.process.send_signal(how)
        code = self.process.wait(30)
        for reader in self._readers:
            reader.join()
        return code


class Redis:
    """Set up as docs/self-hosting.md says, unless `settings` say otherwise."""

    PASSWORD = "hunter2"

    def __init__(self, folder: Path, *settings: str) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"redis://:{self.PASSWORD}@127.0.0.1:{self.port}"
        self._command = [
            *("redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--dir", str(folder)),
            *("--requirepass", self.PASSWORD, "--appendonly", "yes", "--appendfsync", "always"),
            *(setting.format(port=self.port) for setting in settings),
        ]
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        until(self._is_listening)

    def _is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
