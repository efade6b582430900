"""Where `lull serve` puts outputs: stdout, and `--events-url`."""

import os
import time

import providers
import pytest
from agents import PlayedAgent
from service import until


@pytest.fixture
def receiver(secret):
    with PlayedAgent() as receiver:
        receiver.secret = secret
        yield receiver


def kinds(outputs):
    return [output["type"] for output in outputs]


@pytest.mark.parametrize(
    ("settings", "printed"),
    [
        ({"prints": None}, ["handoff"]),
        ({"prints": "all"}, ["turn", "send", "handoff"]),
        ({"prints": None, "terminal": True}, ["turn", "send", "handoff"]),
    ],
)
def test_a_pipe_does_not_get_what_lull_has_carried(serve, agent, api, settings, printed):
    lull = serve(channels=providers.channels(api.url), **settings)
    lull.write(4711, "private")
    agent.call().answer(message="private too", handoff=True)
    api.send().take("1")
    until(lambda: "handoff" in kinds(lull.outputs.queue))
    assert sorted(kinds(lull.stop())) == sorted(printed)


def test_a_part_that_lull_has_no_credentials_for_is_printed(serve, agent, api):
    lull = serve(channels={"telegram": {"secretToken": providers.SECRET, "apiUrl": api.url}}, prints=None)
    lull.write(4711, "hi")
    agent.call().answer(message="hello")
    assert lull.outputs.get(timeout=30)["text"] == "hello"


def test_without_an_agent_a_stalled_stdout_loses_nothing_and_shows_in_health(serve):
    lull = serve(url=None, stalled=True, quietMs=0)
    sent = [(f"c{number % 200}", str(number)) for number in range(400)]  # More than is kept in memory.
    for conversation, number in sent:
        lull.post("message", conversationId=conversation, messageId=number, text="x" * 12_000)
    until(lambda: lull.health() == 503)

    lull.read_stdout()
    turns = [lull.next("turn") for _ in range(200)]
    while sum(len(turn["messages"]) for turn in turns) < len(sent):
        turns.append(lull.next("turn"))
    heard = [(turn["conversationId"], message["id"]) for turn in turns for message in turn["messages"]]
    assert sorted(heard, key=lambda each: each[0]) == sorted(sent, key=lambda each: each[0])
    assert lull.health() == {"status": "ok"}
    assert lull.stop() == []


def test_a_part_that_a_closed_stdout_did_not_take_is_printed_by_the_next_start(serve, agent):
    lull = serve("--sends", "printed", stalled=True)
    os.close(lull.stdout)
    lull.say("hi")
    agent.call().answer(message="hello")
    until(lambda: lull.health() == 503)
    lull.kill()
    assert serve("--sends", "printed").next("send")["text"] == "hello"


def test_events_outlast_an_outage_in_order_and_hold_up_no_reply(serve, agent, api, receiver):
    lull = serve("--events-url", receiver.url, channels=providers.channels(api.url))
    lull.write(4711, "hi")
    hanging = receiver.call()
    agent.call().answer(message="hello", handoff=True)
    api.send().take("1")
    hanging.respond(503)
    receiver.call().respond(400)
    until(lambda: lull.health().get("eventFaults"))

    taken = []
    for _ in range(3):
        call = receiver.call()
        taken.append(call.request)
        call.respond(204)
    assert sorted(kinds(taken)) == ["handoff", "send", "turn"]
    assert taken == sorted(taken, key=lambda output: output["sequence"])
    assert lull.stop() == taken, "each is printed once"
    assert (agent.calls.qsize(), api.sends.qsize(), receiver.calls.qsize()) == (0, 0, 0)


def test_an_event_outlasts_a_kill(serve, receiver):
    lull = serve("--events-url", receiver.url, url=None)
    lull.say("hi")
    first = receiver.call()
    lull.kill()
    serve("--events-url", receiver.url, url=None)
    assert receiver.call().request == first.request


def test_a_receiver_that_hangs_is_given_few_connections(serve, receiver):
    lull = serve("--events-url", receiver.url, url=None)
    for number in range(40):
        lull.post("message", conversationId=number, messageId="m", text="hi")
    turns = [lull.next("turn")["id"] for _ in range(40)]
    until(lambda: receiver.calls.qsize() >= 16)
    time.sleep(0.3)
    assert receiver.calls.qsize() == 16
    taken = []
    receiver.answer_all(lambda call: (taken.append(call.request["id"]), call.respond(200)))
    until(lambda: set(taken) == set(turns))


@pytest.mark.parametrize(("status", "turns"), [(503, 20), (413, 1)])
def test_events_are_given_up_on_before_they_block_a_conversation(serve, receiver, status, turns):
    receiver.answer_all(lambda call: call.respond(status))
    lull = serve("--events-url", receiver.url, url=None, quietMs=0)
    for number in range(turns):  # Twenty are more than a record holds.
        assert lull.post("message", messageId=number, text=os.urandom(25_000).hex()) == "buffered"
        assert lull.next("turn")["messages"][0]["id"] == str(number)
    until(lambda: lull.health().get("unposted"))
    assert "given up on" in lull.log()


def test_a_nudge_that_a_subscriber_fails_is_printed_again(serve):
    lull = serve(url=None, reply={}, nudge={"after": 500, "max": 1})
    lull.say("hi")
    lull.post("reply", eventId=lull.next("turn")["id"], messages=[])
    nudge = lull.next("nudge")
    lull.post("fail", eventId=nudge["id"], error="busy")
    assert lull.next("nudge") == nudge
