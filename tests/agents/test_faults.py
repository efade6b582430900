"""Nobody is left without an answer by a passing fault of the agent, a provider, the store or lull itself."""

import fcntl
import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import providers
import pytest
from agents import PATIENCE, free_port
from service import until

CHAT = providers.CONVERSATIONS["telegram"]


@pytest.fixture
def start(serve, api):
    """Starts lull with Telegram, on the same port each time."""
    port, channels = free_port(), {"telegram": providers.channels(api.url)["telegram"]}
    return lambda *options, **settings: serve(*options, port=port, channels=channels, **settings)


def take(api, count):
    """The texts of the next sends, which the provider takes."""
    texts = []
    for number in range(count):
        call = api.send()
        call.take(str(number))
        texts.append(call.text)
    return texts


def is_done(lull):
    return lull.inspect(CHAT)["phase"] == "idle"


def test_a_webhook_is_answered_across_an_outage_a_rate_limit_and_a_kill(start, agent, api):
    lull = start()
    lull.write(4711, "a table for two")
    for _ in range(3):
        agent.call().respond(503)
    assert until(lambda: lull.health().get("agentFaults") == 3)
    lull.write(4711, "at eight", number=8)
    while "at eight" not in (call := agent.call()).request["text"]:
        call.respond(503)
    assert "a table for two" in call.request["text"]
    call.answer(messages=["one", "two"])

    limited = api.send()
    limited.respond(429, {"ok": False, "error_code": 429, "parameters": {"retry_after": 3}})
    until(lambda: (view := lull.inspect(CHAT))["nextDeadline"] - view["at"] <= 3000)
    lull.kill()
    assert re.search(r'"ERROR".*the agent is failing', lull.process.stderr.read())

    lull = start()
    assert take(api, 2) == ["one", "two"]
    assert time.monotonic() - limited.at >= 3
    until(lambda: is_done(lull))
    assert "failure" not in [output["type"] for output in lull.stop()]
    assert (agent.calls.qsize(), api.sends.qsize()) == (0, 0)


def test_a_nudge_that_a_kill_cuts_off_reaches_the_agent_again(start, agent, api):
    policy = {"nudge": {"after": "1s", "max": 1}, "reply": {"timeoutMs": "4s"}}
    lull = start(**policy)
    lull.write(4711, "hi")
    agent.call().answer(message="hello")
    take(api, 1)
    nudge = agent.call().request
    lull.kill()

    start(**policy)
    again = agent.call()
    assert (again.request["type"], again.request["id"]) == ("nudge", nudge["id"])
    again.answer(message="still there?")
    assert take(api, 1) == ["still there?"]


def test_a_pause_of_redis_during_a_send_loses_and_doubles_no_part(start, agent, api, redis):
    lull = start(redis=redis)
    lull.write(4711, "hi")
    agent.call().answer(messages=["one", "two", "three"])
    first = api.send()
    redis.process.send_signal(signal.SIGSTOP)
    first.take("1")
    time.sleep(5)
    redis.process.send_signal(signal.SIGCONT)
    assert [first.text, *take(api, 2)] == ["one", "two", "three"]
    until(lambda: is_done(lull))
    assert "failure" not in [output["type"] for output in lull.stop()]
    assert api.sends.empty()


def test_sigterm_sees_a_booking_through(start, agent, api):
    lull = start()
    lull.write(4711, "book it")
    call = agent.call()
    lull.process.terminate()
    assert "stopping" in lull.process.stderr.readline()
    assert call.commit() == "granted"
    time.sleep(5)
    assert call.tell("say", messages=["nearly there"]) == "accepted"
    assert take(api, 1) == ["nearly there"]
    call.answer(messages=["booked", "see you"])
    assert take(api, 2) == ["booked", "see you"]
    assert lull.process.wait(PATIENCE) == 0


def test_an_agent_that_said_202_replies_after_a_restart(start, agent, api):
    lull = start()
    lull.write(4711, "look into it")
    call = agent.call()
    call.respond(202)
    lull.stop()

    start()
    assert call.tell("reply", messages=["found it"]) == "accepted"
    assert take(api, 1) == ["found it"]
    assert agent.calls.empty()


def test_a_crowd_under_a_low_file_limit_is_answered(start, agent, api):
    lull, people = start(files=(40, 128)), range(1000, 1200)
    at_once = int(re.search(r"at once: (\d+)", lull.greeting)[1])
    assert 20 <= at_once <= 64, "a share of the hard limit"
    with ThreadPoolExecutor(len(people)) as pool:
        list(pool.map(lambda chat: lull.write(chat, f"q{chat}"), people))
    until(lambda: agent.calls.qsize() >= at_once)
    time.sleep(0.5)
    assert (agent.calls.qsize(), lull.health()) == (at_once, {"status": "ok"})

    agent.answer_all(lambda call: call.answer(message=call.request["text"]))
    assert sorted(take(api, len(people))) == [f"q{chat}" for chat in people]
    assert lull.health() == {"status": "ok"}


def test_more_calls_than_the_file_limit_allows_stop_the_start(start):
    assert "ulimit -n" in start("--agent-calls", "500", files=(128, 128)).greeting
    assert "at once: 5\n" in start("--agent-calls", "5", files=(128, 128)).greeting


@pytest.mark.parametrize("fault", ["stalled", "closed"])
def test_readers_of_stdout_and_stderr_hold_up_no_reply(start, agent, api, fault):
    lull, people = start(stalled=True), range(1000, 1150)
    fcntl.fcntl(lull.process.stderr, fcntl.F_SETPIPE_SZ, 4096)
    if fault == "closed":
        os.close(lull.stdout)
        lull.process.stderr.close()

    def answer_the_second_offer(call):
        """So that each person causes a line in the log."""
        call.answer(message="hello") if "supersedes" in call.request else call.respond(500)

    agent.answer_all(answer_the_second_offer)
    for chat in people:
        lull.write(chat, "q" * 20_000)
    assert take(api, len(people)) == ["hello"] * len(people)
    health = lull.health()
    assert health["unprinted"] > 0
    assert fault == "stalled" or health["unlogged"] > 0
    lull.process.terminate()
    assert lull.process.wait(PATIENCE) == 0
