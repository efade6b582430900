"""The Python and TypeScript examples, through the real OpenAI clients, against a played model."""

import base64
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from importlib.metadata import version

import pytest
from agents import EXAMPLE, PATIENCE, PlayedAgent, free_port, post
from files import Page, Storage
from providers import channels
from standardwebhooks import Webhook

SECRET = "whsec_" + "c2VjcmV0" * 6
COMMANDS = {"python": [sys.executable, "clinic.py"], "typescript": ["node", "--import", "tsx", "clinic.ts"]}
TUESDAY, WEDNESDAY = "Tuesday 10:00", "Wednesday 14:30"


class Model(PlayedAgent):
    """Holds each request for a chat completion until the test answers it."""

    def asked(self):
        """The next request's messages after the prompt, each as its role and its words."""
        self.last = self.calls.get(timeout=PATIENCE)
        assert self.last.request["model"] == "played"
        return [
            (message["role"], *words(message["content"])) for message in self.last.request["messages"][1:]
        ]

    def says(self, text, **more):
        choice = {
            "index": 0,
            "finish_reason": "stop",
            "message": {"role": "assistant", "content": text, **more},
        }
        body = {"id": "1", "object": "chat.completion", "created": 0, "model": "played", "choices": [choice]}
        self.last.respond(200, json.dumps(body).encode(), **{"Content-Type": "application/json"})

    def uses(self, name, **arguments):
        assert name in [tool["function"]["name"] for tool in self.last.request["tools"]]
        function = {"name": name, "arguments": json.dumps(arguments)}
        self.says(None, tool_calls=[{"id": "call", "type": "function", "function": function}])


def words(content):
    if isinstance(content, str):
        return [content]
    return [part["text"] if part["type"] == "text" else part["image_url"]["url"] for part in content]


@pytest.fixture
def secret():
    return SECRET


@pytest.fixture(scope="module")
def model():
    with Model() as model:
        yield model


@pytest.fixture(scope="module", params=COMMANDS)
def running(request, model, tmp_path_factory):
    """An example keeps no state, so one process does for all its tests."""
    port, printed = free_port(), tmp_path_factory.mktemp("clinic") / "stdout"
    environment = {"LULL_AGENT_SECRET": SECRET, "PORT": str(port), "PATH": os.environ["PATH"]}
    environment |= {"MODEL": "played", "OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "none"}
    folder = EXAMPLE.parent / request.param
    with (
        printed.open("w") as stdout,
        subprocess.Popen(COMMANDS[request.param], cwd=folder, env=environment, stdout=stdout) as process,
    ):
        try:
            while process.poll() is None:
                with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}", printed
        finally:
            process.kill()


class Clinic:
    def __init__(self, url, printed):
        self.url, self.printed, self.start = url, printed, len(printed.read_text())

    def bookings(self):
        return self.printed.read_text()[self.start :].splitlines()


@pytest.fixture
def clinic(running):
    return Clinic(*running)


@pytest.fixture
def lull(serve, clinic):
    return serve("--sends", "printed", url=clinic.url, history={})


def test_it_offers_choices_and_books_the_one_that_is_chosen(lull, model, clinic):
    lull.say("Grüß Gott")
    assert model.asked() == [("user", "Grüß Gott")]
    model.says("Hello!")
    assert lull.next("send")["text"] == "Hello!"

    lull.say("an appointment")
    assert model.asked() == [("user", "Grüß Gott"), ("assistant", "Hello!"), ("user", "an appointment")]
    model.uses("offer")
    assert [choice["label"] for choice in lull.next("send")["choices"]] == [TUESDAY, WEDNESDAY]

    lull.say("2")
    assert model.asked()[-1][-1] == f"[chose {WEDNESDAY}]"
    model.uses("book", slot=WEDNESDAY)
    sends = [(send["cause"], send["text"]) for send in (lull.next("send"), lull.next("send"))]
    assert sends == [("interim", "One moment."), ("reply", f"You are booked for **{WEDNESDAY}**.")]
    assert clinic.bookings() == [f"booked {WEDNESDAY}"]

    # The interim part is in both `history` and `context`.
    lull.say("thanks")
    assert model.asked().count(("assistant", "One moment.")) == 1
    model.says("Goodbye.")


@pytest.mark.parametrize("status", [200, 404])
def test_the_model_sees_a_picture_if_the_provider_still_has_it(serve, model, clinic, status):
    picture = b"\x89PNG\r\n\x1a\n\xff\x00"
    inline = [f"data:image/png;base64,{base64.b64encode(picture).decode()}"] if status == 200 else []
    with Storage() as storage:
        lull = serve(url=clinic.url, channels=channels(storage.url), history={})
        update = storage.telegram(Page(picture, status=status), mime_type="image/png")
        assert lull.webhook("telegram", update)[0] == 200
        assert model.asked() == [("user", lull.next("turn")["text"], *inline)]
        model.says("I see.")
        assert lull.next("send")["text"] == "I see."


def test_it_knows_of_a_reminder_from_before_the_session(lull, model):
    assert lull.post("send", messages=["See you tomorrow."], **{"as": "business"}) == "accepted"
    time.sleep(0.01)  # In the same millisecond it would be part of the session.
    lull.say("can I move it?")
    assert model.asked() == [("assistant", "[business] See you tomorrow."), ("user", "can I move it?")]
    model.says("Yes.")


def test_it_knows_what_the_person_never_saw(serve, model, clinic):
    lull = serve("--sends", "confirmed", url=clinic.url, history={})
    lull.say("hi")
    model.asked()
    model.says("Hello!")
    assert lull.post("delivered", eventId=lull.next("send")["id"], error="no signal") == "accepted"
    lull.say("anyone?")
    note = 'Your last reply was cut off. Not seen: ["Hello!"]'
    assert model.asked() == [("user", "hi"), ("system", note), ("user", "anyone?")]
    model.says("Yes.")


def test_the_documented_script_books_only_the_correction(replay, model, clinic):
    played = replay((EXAMPLE.parent / "chat.jsonl").read_text(), url=clinic.url, history={})
    model.asked()
    model.uses("offer")
    assert model.asked()[-1] == ("user", "Tuesday 10:00, please")
    model.uses("book", slot=TUESDAY)
    assert model.asked()[-1] == ("user", "Tuesday 10:00, please\n---\nsorry, Wednesday")
    model.uses("book", slot=WEDNESDAY)
    texts = [output["text"] for output in played.outputs() if output["type"] == "send"]
    assert texts == ["When suits you?", "One moment.", f"You are booked for **{WEDNESDAY}**."]
    assert clinic.bookings() == [f"booked {WEDNESDAY}"]


def test_it_books_no_slot_that_the_model_made_up(lull, model, clinic):
    lull.say("Sunday")
    model.asked()
    model.uses("book", slot="Sunday 03:00")
    assert model.asked() == [("user", "Sunday")]
    model.says("We are closed then.")
    assert lull.next("send")["text"] == "We are closed then."
    assert clinic.bookings() == []


def test_it_takes_only_fresh_requests_that_are_signed(clinic):
    def status(secret=SECRET, age=0, sent='{"type": "nudge"}', **replaced):
        at = datetime.now(UTC) - timedelta(seconds=age)
        signature = Webhook(secret).sign("id", at, '{"type": "nudge"}')
        headers = {"id": "id", "timestamp": str(int(at.timestamp())), "signature": signature} | replaced
        return post(clinic.url, sent.encode(), {f"webhook-{name}": headers[name] for name in headers})[0]

    assert status() == 200
    assert status(age=600) == 401
    assert status(sent='{"type": "expire"}') == 401
    assert status(secret="whsec_" + "else" * 8) == 401
    assert status(signature="garbled") == 401
    assert post(clinic.url, b"{}", {})[0] == 401


def test_the_python_example_pins_what_it_is_tested_with():
    pins = dict(pin.split("==") for pin in (EXAMPLE.parent / "python/requirements.txt").read_text().split())
    assert pins == {name: version(name) for name in pins}
