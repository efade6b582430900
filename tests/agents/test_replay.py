"""`lull replay --agent`."""

import json

import pytest
from agents import free_port, post

HI = '{"at": 0, "text": "hi"}\n'


def call_back(call, kind, token=None, **fields):
    """The status in lull's answer, or else the HTTP status."""
    request = call.request
    body = json.dumps({"conversationId": request["conversationId"], "eventId": request["id"], **fields})
    headers = {"Authorization": f"Bearer {token or request['commit']['token']}"}
    status, answer = post(f"{request['apiUrl']}/v1/{kind}", body.encode(), headers)
    return json.loads(answer)["status"] if status == 200 else status


def gist(played):
    return [(output["at"], output["type"], output.get("text")) for output in played.outputs()]


def test_a_day_passes_at_once_and_the_agent_gets_the_history(replay, agent):
    script = HI + '{"after": "1m", "text": "more"}\n{"after": "24h", "text": "again"}'
    played = replay(script, history={})
    for history, parts in ([], ["a", "b"]), (["hi", "a", "b"], ["c"]), ([], []):
        call = agent.call()
        assert [line["text"] for line in call.request["history"]] == history
        call.answer(messages=parts)
    assert gist(played) == [
        (5_000, "turn", "hi"),
        (8_000, "send", "a"),
        (8_000, "send", "b"),
        (65_000, "turn", "more"),
        (68_000, "send", "c"),
        (86_465_000, "turn", "again"),
    ]


def test_a_correction_within_the_thinking_time_makes_the_first_call_stale(replay, agent):
    played = replay(HI + '{"at": 14999, "text": "no"}', "--agent-time", "10s")
    first = agent.call()
    assert "history" not in first.request
    assert (first.commit(), call_back(first, "say", messages=["wait"])) == ("stale", "stale")
    first.answer(message="withheld")
    second = agent.call()
    assert (second.commit(), call_back(second, "say", messages=["wait"])) == ("granted", "accepted")
    second.answer(message="done")
    sends = [(29_999, "send", "wait"), (29_999, "send", "done")]
    assert gist(played) == [(5_000, "turn", "hi"), (19_999, "turn", "hi\n---\nno"), *sends]


def test_an_answer_goes_before_a_line_of_the_same_moment(replay, agent):
    played = replay(HI + '{"at": 8000, "type": "takeover"}')
    agent.call().answer(message="just in time")
    assert gist(played)[1:] == [(8_000, "send", "just in time")]


def test_nudges_reach_the_agent(replay, agent):
    played = replay(HI, nudge={"after": "10m", "max": 1})
    agent.call().answer(silence=True)
    agent.call().answer(message="still there?")
    assert gist(played)[1:] == [(600_000, "nudge", None), (603_000, "send", "still there?")]


def test_the_clock_waits_for_an_agent_that_replies_later(replay, agent):
    played = replay(HI + '{"at": 6000, "text": "no"}')
    overtaken = agent.call()
    overtaken.respond(202)
    assert overtaken.commit() == "stale"
    call = agent.call()
    call.respond(202)
    assert call_back(overtaken, "reply", messages=["too late"]) == "stale"
    assert call_back(call, "reply", token=overtaken.request["commit"]["token"], messages=["no"]) == 401
    assert call_back(call, "reply", messages=[" "]) == 400
    assert call_back(call, "reply", messages=["later"]) == "accepted"
    assert gist(played)[2:] == [(14_000, "send", "later")]


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (500, b"", "it answered 500"),
        (401, b"", "does it have lull's signing secret?"),
        (200, b"<html>", "answer cannot be used: expected a JSON object"),
        (200, b'{"message": {"text": "a", "colour": 1}}', "colour"),
    ],
)
def test_the_first_bad_answer_ends_it(replay, agent, status, body, cause):
    played = replay(HI)
    agent.call().respond(status, body)
    error = played.error()
    assert error.startswith('lull: the turn at 5000 in "chat": ')
    assert cause in error


def test_a_reported_failure_ends_it(replay, agent):
    played = replay(HI)
    call = agent.call()
    call.respond(202)
    assert call_back(call, "fail", error="out of credit") == "accepted"
    assert "the agent reported a failure: out of credit" in played.error()


def test_it_says_why_the_agent_went_untested(replay):
    assert "the script is empty" in replay("# To do").error()
    assert "Connection refused" in replay(HI, url=f"http://127.0.0.1:{free_port()}").error()
    assert "set LULL_AGENT_SECRET" in replay(HI, secret="").error()
    assert "no reply in 200ms" in replay(HI, "--agent-time", "0", reply={"timeoutMs": 200}).error()
