"""The operator's commands, against the real service."""

import json
import subprocess

import providers
import pytest
from service import LULL, until

CHAT = providers.CONVERSATIONS["telegram"]


def lines(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture(params=["sqlite", "redis"])
def store(request):
    return {"redis": request.getfixturevalue("redis")} if request.param == "redis" else {}


def test_history_and_the_waiting_list_outlast_a_kill_and_not_forget(serve, agent, api, store):
    settings = {"channels": providers.channels(api.url), "history": {}, **store}
    lull = serve(**settings)
    lull.write(4711, "a human, please")
    agent.call().answer(message="one moment", handoff=True)
    api.send().take("1")
    until(lambda: lull.inspect(CHAT)["phase"] == "idle")
    lull.kill()

    lull = serve(**settings)
    waiting = lines(lull.command("waiting"))
    assert [(each["conversationId"], each["reason"]) for each in waiting] == [(CHAT, "handoff")]
    lull.command("send", CHAT, "how can I help?", "--as", "operator")
    api.send().take("2")
    until(lambda: lull.inspect(CHAT)["phase"] == "idle")
    assert lines(lull.command("waiting")) == []
    history = lines(lull.command("history", CHAT))
    assert [(line["conversationId"], line["role"], line["text"]) for line in history] == [
        (CHAT, "person", "a human, please"),
        (CHAT, "agent", "one moment"),
        (CHAT, "operator", "how can I help?"),
    ]
    assert json.loads(lull.command("forget", CHAT).stdout)["known"]
    assert lines(lull.command("history", CHAT)) == []


def test_history_gives_every_page_and_tune_reads_it(serve):
    lull, texts = serve("--sends", "printed", url=None, history={"maxLines": 1000}), []
    for exchange in range(20):
        question, answers = f"q{exchange}", [f"a{exchange}.{part}" for part in range(50)]
        lull.say(question)
        lull.next("turn")
        lull.post("send", messages=answers, **{"as": "business"})
        texts += [question, *answers]
    history = lull.command("history", "ada")
    assert [line["text"] for line in lines(history)] == texts
    tuned = subprocess.check_output([LULL, "tune", "--json", "-"], input=history.stdout, text=True)
    print(tuned[:600])
    assert json.loads(tuned)["messages"] == 20


def test_waiting_gives_every_page(serve, agent):
    agent.answer_all(lambda call: call.answer(handoff=True))
    lull, people = serve(), [f"p{number:03}" for number in range(105)]
    for person in people:
        lull.post("message", conversationId=person, messageId="m", text="help")
    for _ in people:
        lull.next("handoff")
    waiting = lines(lull.command("waiting"))
    assert sorted(each["conversationId"] for each in waiting) == people
    assert waiting == sorted(waiting, key=lambda each: each["since"])


def test_send_takes_text_and_json_and_a_key(serve):
    lull = serve("--sends", "printed")
    arguments = [
        "send",
        "ada",
        "hello",
        '{"text": "which?", "choices": [{"id": "a", "label": "A"}]}',
        "--key=k",
    ]
    assert [json.loads(lull.command(*arguments).stdout)["status"] for _ in "12"] == ["accepted", "duplicate"]
    first, second = lull.next("send"), lull.next("send")
    assert (first["text"], first["cause"], second["choices"][0]["id"]) == ("hello", "business", "a")
    for part, named in [('{"text": "cut off', "JSON"), ('{"txet": "hi"}', "txet")]:
        refused = lull.command("send", "ada", part)
        assert refused.returncode != 0
        assert named in refused.stderr
    assert lull.stop() == []


@pytest.mark.parametrize(
    ("bar", "lift", "reason"), [("opt-out", "opt-in", "optedOut"), ("block", "unblock", "blocked")]
)
def test_a_refused_send_fails_the_command(serve, bar, lift, reason):
    lull = serve()
    assert lull.command(bar, "ada").returncode == 0
    refused = lull.command("send", "ada", "an offer")
    assert (refused.returncode, refused.stderr) == (1, f"lull: refused: {reason}\n")
    assert lull.command(lift, "ada").returncode == 0
    assert lull.command("send", "ada", "an offer").returncode == 0


def test_an_id_that_lull_does_not_hold_gets_a_warning(serve):
    lull = serve()
    lull.say("hi")
    for command in ["inspect", "history", "takeover", "release", "reset", "opt-out", "block", "forget"]:
        wrong, right = lull.command(command, f"not-{command}"), lull.command(command, "ada")
        assert (wrong.returncode, right.returncode) == (0, 0)
        assert ("check the id" in wrong.stderr, "check the id" in right.stderr) == (True, False), command
