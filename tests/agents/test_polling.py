"""A Telegram bot with no public URL: `lull serve` asks for its updates."""

import json
import sqlite3
from contextlib import closing

import pytest
from agents import PATIENCE
from providers import CREDENTIAL, sample


@pytest.fixture
def start(serve, api):
    channels = {"telegram": {"botToken": f"77:{CREDENTIAL}", "poll": True, "apiUrl": api.url}}
    return lambda **policy: serve(channels=channels, **policy)


def update(number, text, chat=4711):
    update = json.loads(sample("telegram-message"))
    update["message"] |= {"message_id": number, "text": text, "chat": {"id": chat, "type": "private"}}
    return update | {"update_id": number}


def give(poll, *updates):
    poll.respond(200, {"ok": True, "result": updates})


def test_a_polled_message_is_answered_and_a_press_stops_spinning(start, api, agent):
    lull = start()
    assert "Polling: telegram" in lull.greeting
    poll = api.poll()
    assert (poll.path, poll.fields.get("offset")) == (f"/bot77:{CREDENTIAL}/getUpdates", None)
    give(poll, json.loads(sample("telegram-press")))
    assert api.poll().fields["offset"] == 500003

    call = agent.call()
    assert (call.request["conversationId"], call.request["text"]) == ("telegram:77:4711", "Two")
    call.answer(message="Booked.")
    assert api.send().text == "Booked."
    assert {"callback_query_id": "9001"} in [call.fields for call in api.indicators.queue]
    assert lull.webhook("telegram", sample("telegram-message"), {})[0] == 401


def test_nothing_is_confirmed_until_it_is_stored(start, api, agent, tmp_path):
    start()
    with closing(sqlite3.connect(tmp_path / "lull.db", isolation_level=None)) as db:
        db.execute("""
            create trigger refuse before insert on conversations when new.id like '%:2'
            begin select raise(fail, 'the disk is full'); end
        """)
        batch = [update(10, "before", 1), update(11, "refused", 2), update(12, "after", 3)]
        give(api.poll(), *batch)
        poll = api.poll()
        assert poll.fields["offset"] == 11
        calls = [agent.call(), agent.call()]
        assert {call.request["text"] for call in calls} == {"before", "after"}
        db.execute("drop trigger refuse")
    give(poll, *batch[1:])
    assert api.poll().fields["offset"] == 13
    assert agent.call().request["text"] == "refused"


def test_an_outage_is_outlasted_and_a_conflict_explained_without_the_token(start, api, agent):
    lull = start()
    api.poll().respond(502, {"ok": False, "description": f"no upstream for /bot77:{CREDENTIAL}"})
    give(api.poll(), update(1, "still here"))
    assert agent.call().request["text"] == "still here"

    webhook = "Conflict: can't use getUpdates method while webhook is active"
    api.poll().respond(409, {"ok": False, "description": webhook})
    poll = api.poll()
    assert poll.fields["offset"] == 2
    poll.respond(409, {"ok": False, "description": "Conflict: terminated by other getUpdates request"})
    api.poll()
    log = lull.log()
    assert all(words in log for words in ("502", "works again", "deleteWebhook", "another program polls"))
    assert CREDENTIAL not in log


def test_a_stop_does_not_wait_for_the_open_call(start, api):
    lull = start()
    api.poll()
    lull.process.terminate()
    assert lull.process.wait(PATIENCE / 3) == 0
