"""`lull serve`, as `cargo build` left it, and an agent for it."""

import base64
import json
import os
import pty
import re
import subprocess
import time
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from queue import Queue
from threading import Thread

import providers
import pytest
from agents import PATIENCE, PlayedAgent, post
from service import Redis

LULL = Path(__file__).parents[2] / "target/debug/lull"


class Serve:
    def __init__(self, options, policy, variables, terminal, files, stalled):
        environment = {"LULL_TOKEN": "token", "LULL_POLICY": json.dumps({"quietMs": 100} | policy)}
        environment |= {name: value for name, value in variables.items() if value}
        self.stdout, write = pty.openpty() if terminal else os.pipe()
        command = [LULL, "serve", *options]
        if files:
            limits = "ulimit -Sn {} && ulimit -Hn {}".format(*files)
            command = ["/bin/sh", "-c", f'{limits} && exec "$@"', "sh", *command]
        self.process = subprocess.Popen(
            command, env=environment, stdout=write, stderr=subprocess.PIPE, text=True
        )
        os.close(write)
        self.outputs = Queue()
        if not stalled:
            self.read_stdout()

        self.greeting = ""
        while "listening" not in self.greeting and (line := self.process.stderr.readline()):
            self.greeting += line

    def read_stdout(self):
        self._reader = Thread(target=self._read, args=[self.stdout], daemon=True)
        self._reader.start()

    def stop(self):
        """Ends it with SIGTERM, and returns the outputs that nobody has taken."""
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0
        self._reader.join()
        return list(self.outputs.queue)

    def health(self):
        status, body = self.get("/health")
        return json.loads(body) if status == 200 else status

    def command(self, *arguments):
        """Runs a command of `lull` against it."""
        variables = {"LULL_TOKEN": "token", "LULL_URL": self.url}
        return subprocess.run([LULL, *arguments], env=variables, capture_output=True, text=True, check=False)

    def inspect(self, conversation):
        return json.loads(self.command("inspect", conversation).stdout)

    def write(self, chat, text, number=7):
        """Has a person on Telegram write."""
        swaps = (
            ("4711", str(chat)),
            ("Is the café open?", text),
            ('"message_id": 7', f'"message_id": {number}'),
        )
        self.hear(
            "telegram-message", ("1798880400", "0"), *swaps, ('"date": 0', f'"date": {int(time.time())}')
        )

    def _read(self, descriptor):
        with suppress(OSError), open(descriptor, encoding="utf-8") as lines:  # A terminal ends with an error.
            for line in lines:
                self.outputs.put(json.loads(line))

    @property
    def url(self):
        return re.search(r"listening on (\S+)", self.greeting)[1]

    def get(self, path):
        with closing(HTTPConnection(self.url.removeprefix("http://"))) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read()

    def webhook(self, provider, body, headers=None):
        headers = providers.sign(provider, body) if headers is None else headers
        return post(f"{self.url}/webhooks/{provider}", body, headers)

    def hear(self, name, *swaps):
        """Has its provider post a sample, with some of its text replaced."""
        assert self.webhook(name.split("-")[0], providers.sample(name, *swaps))[0] == 200

    def post(self, kind, **fields):
        body = json.dumps({"conversationId": "ada", **fields}).encode()
        return json.loads(post(f"{self.url}/v1/{kind}", body, {"Authorization": "Bearer token"})[1])["status"]

    def say(self, text):
        assert self.post("message", messageId=text, text=text) == "buffered"

    def next(self, kind):
        """The next output of a type, which must come long before a default timeout."""
        while (output := self.outputs.get(timeout=PATIENCE / 3))["type"] != kind:
            pass
        return output

    def kill(self):
        """Ends it as `kill -9` does."""
        self.process.kill()
        self.process.wait()

    def log(self):
        """Ends it, and returns its log. A kill could lose the last lines."""
        while self.process.poll() is None:
            self.process.terminate()  # The second ends the wait for calls in hand.
            time.sleep(0.05)
        return "".join(line for line in self.process.stderr if '"stopping, ' not in line)


@pytest.fixture
def secret():
    return "whsec_" + base64.b64encode(os.urandom(32)).decode()


@pytest.fixture
def agent(secret):
    with PlayedAgent() as agent:
        agent.secret = secret
        yield agent


@pytest.fixture
def serve(tmp_path, agent, secret):
    """Starts lull. Each start in a test opens the same file."""
    with ExitStack() as running:

        def start(
            *options,
            url=agent.url,
            port=0,
            secret=secret,
            roots=None,
            terminal=False,
            channels=None,
            redis=None,
            files=None,
            stalled=False,
            prints="all",
            **policy,
        ):
            options = ["--port", str(port), *options]
            options += ["--redis", redis.url] if redis else ["--db", tmp_path / "lull.db"]
            options += ["--agent", url] if url else []
            options += ["--print", prints] if prints else []
            variables = {"LULL_AGENT_SECRET": secret, "SSL_CERT_FILE": roots}
            variables["LULL_CHANNELS"] = channels and json.dumps(channels)
            lull = Serve(options, policy, variables, terminal, files, stalled)
            running.callback(lull.kill)
            return lull

        yield start


class Replay(subprocess.Popen):
    def outputs(self):
        """Waits for it to succeed."""
        stdout, stderr = self.communicate(timeout=PATIENCE)
        assert self.returncode == 0, stderr
        return [json.loads(line) for line in stdout.splitlines()]

    def error(self):
        """Waits for it to fail."""
        stderr = self.communicate(timeout=PATIENCE)[1]
        assert self.returncode == 1
        return stderr


@pytest.fixture
def replay(tmp_path, agent, secret):
    """Starts `lull replay --agent` on a script."""
    with ExitStack() as running:

        def start(script, *options, url=agent.url, secret=secret, **policy):
            (file := tmp_path / "script.jsonl").write_text(script)
            command = [LULL, "replay", "--agent", url, *options, file]
            policy = json.dumps({"quietMs": "5s"} | policy)
            environment = {"LULL_AGENT_SECRET": secret, "LULL_POLICY": policy}
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            process = running.enter_context(Replay(command, env=environment, **pipes))
            running.callback(process.kill)
            return process

        yield start


@pytest.fixture
def redis(tmp_path):
    redis = Redis(tmp_path)
    yield redis
    redis.end()


@pytest.fixture
def api():
    with providers.Api() as api:
        yield api


@pytest.fixture
def lull(serve, api):
    """lull, with every provider set up."""
    return serve(channels=providers.channels(api.url))


@pytest.fixture
def reply(lull, agent):
    """Has the person write through a provider, and the agent answer."""

    def reply(provider, *parts):
        lull.hear(f"{provider}-message")
        agent.call().answer(messages=parts)

    return reply
