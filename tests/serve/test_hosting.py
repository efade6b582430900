"""What docs/self-hosting.md promises."""

import json
import resource
import secrets
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from service import TOKEN, Lull, Redis, until


def texts(turn):
    return [message["text"] for message in turn["messages"]]


@pytest.fixture(params=["sqlite", "redis"])
def store(request, start_redis):
    return ["--redis", start_redis().url] if request.param == "redis" else ["--db", "chat.db"]


@pytest.fixture(scope="module", autouse=True)
def replies_turned_off(tmp_path_factory):
    """A restart during a live turn. Its timeout takes a minute, which passes beside the other tests."""
    folder = tmp_path_factory.mktemp("replies")
    with ExitStack() as running:
        first = Lull(folder, policy={"quietMs": 0, "reply": {}})
        running.callback(first.end)
        first.say("c", "hi")
        [turn] = until(first.outputs)
        first.end(signal.SIGTERM)
        second = Lull(folder, policy={"quietMs": 0})
        running.callback(second.end)
        yield second, turn


def test_sigterm_finishes_the_request_in_hand(serve, store):
    first = serve(*store, policy={"quietMs": "1h", "maxWaitMs": "1h"})
    body = json.dumps({"conversationId": "c", "messageId": "m", "text": "half sent"}).encode()
    slow = first.connect()
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Length": len(body), "Expect": "100-continue"}
    slow.request("POST", "/v1/message", headers=headers)
    assert b"100 Continue" in slow.sock.recv(100)

    def refuses():
        try:
            first.connect().connect()
        except ConnectionError:
            return True

    first.process.terminate()
    until(refuses)
    slow.send(body)
    assert json.load(slow.getresponse()) == {"status": "buffered"}
    assert first.end(None) == 0
    assert first.outputs() == []
    assert "ERROR" not in first.log


def test_a_deadline_outlives_a_stop(serve, store):
    first = serve(*store, policy={"quietMs": 1500})
    assert first.say("c", "hi") == "buffered"
    assert first.end(signal.SIGTERM) == 0
    second = serve(*store, policy={"quietMs": 1500})
    assert [texts(turn) for turn in until(second.outputs)] == [["hi"]]
    assert first.outputs() == []


def test_a_retention_that_is_raised_reaches_what_is_stored(serve, store):
    first = serve(*store, policy={"quietMs": 0, "retentionMs": "4s", "history": {}})
    first.say("c", "hi")
    until(first.outputs)
    first.end()
    second = serve(*store, policy={"quietMs": 0, "history": {}})
    time.sleep(6)
    assert [line["text"] for line in second.request("/v1/history?id=c")[1]["lines"]] == ["hi"]


def test_a_retention_that_is_lowered_erases_what_nobody_touches(serve, tmp_path):
    def is_stored():
        return any(b"an-old-conversation" in file.read_bytes() for file in tmp_path.glob("lull.db*"))

    first = serve(policy={"quietMs": 0})
    first.say("an-old-conversation", "hi")
    until(first.outputs)
    first.end(signal.SIGTERM)
    assert is_stored()
    serve(policy={"quietMs": 0, "retentionMs": "1s"})
    until(lambda: not is_stored())


@pytest.mark.parametrize(("size", "token", "status"), [(900_000, TOKEN, 413), (20_000_000, "wrong", 401)])
def test_a_client_that_sends_its_whole_body_first_still_gets_the_refusal(serve, size, token, status):
    url = serve().printed("listening on ")
    request = Request(f"{url}/v1/message", b"x" * size, {"Authorization": f"Bearer {token}"})
    for _ in range(20):
        with pytest.raises(HTTPError) as refusal:
            build_opener(ProxyHandler({})).open(request)
        assert refusal.value.code == status


def test_when_one_of_two_instances_is_killed_the_other_emits_its_turns_on_time(serve, start_redis):
    url, quiet = start_redis().url, 3000
    doomed, survivor = (serve("--redis", url, policy={"quietMs": quiet}) for _ in range(2))
    expected = {}
    for n in range(10):
        for instance, text in [(survivor, "a"), (doomed, "b")]:
            assert instance.say(f"shared-{n}", text) == "buffered"
        assert survivor.say(f"shared-{n}", "b") == "duplicate"
        assert doomed.say(f"alone-{n}", "c") == "buffered"
        expected |= {f"shared-{n}": ["a", "b"], f"alone-{n}": ["c"]}
    doomed.end(signal.SIGKILL)

    until(lambda: len(survivor.outputs("turn")) >= len(expected))
    turns = survivor.outputs("turn")
    assert sorted((turn["conversationId"], texts(turn)) for turn in turns) == sorted(expected.items())
    for turn in turns:
        # No lease has to run out first, so a second is ample.
        assert 0 <= turn["at"] - (turn["messages"][-1]["receivedAt"] + quiet) < 1000


def test_two_instances_that_race_put_each_message_in_one_turn(serve, start_redis):
    url = start_redis().url
    pair = [serve("--redis", url, policy={"quietMs": 20, "maxWaitMs": 60}) for _ in range(2)]
    sent = [str(n) for n in range(150)]
    with ThreadPoolExecutor(8) as pool:
        posts = [pool.submit(one.say, f"c{int(text) % 3}", text) for text in sent for one in pair]
    assert sorted(post.result() for post in posts) == ["buffered"] * 150 + ["duplicate"] * 150

    def heard():
        turns = {turn["id"]: turn for one in pair for turn in one.outputs("turn")}
        return [text for turn in turns.values() for text in texts(turn)]

    until(lambda: len(heard()) >= len(sent))
    assert sorted(heard()) == sorted(sent)


def test_an_outage_of_redis_shows_in_health_and_loses_nothing(serve, start_redis):
    redis = start_redis()
    lull = serve(LULL_REDIS=redis.url, policy={"quietMs": 1500})
    assert lull.request("/health", token="") == (200, {"status": "ok"})
    assert "WARN" not in lull.log
    assert lull.say("+15550100", "before") == "buffered"

    redis.end()
    assert lull.request("/health", token="")[0] == 503
    assert lull.say("+15550100", "during") == "unavailable"
    time.sleep(1.5)
    redis.start()

    assert [texts(turn) for turn in until(lull.outputs)] == [["before"]]
    assert lull.request("/health", token="")[0] == 200
    assert "the connection to Redis failed" in lull.log
    assert not [secret for secret in (Redis.PASSWORD, TOKEN, "15550100", "during") if secret in lull.log]


def test_a_full_disk_shows_in_health_until_there_is_room(serve):
    lull = serve()

    def leave_room(size):
        resource.prlimit(lull.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def health():
        return lull.request("/health", token="")[0]

    def send(number):
        body = {"conversationId": f"c{number}", "messageId": "m", "text": secrets.token_hex(15_000)}
        return lull.request("/v1/message", body)[0]

    assert health() == 200
    leave_room(300_000)
    failed = next(number for number in range(99) if send(number) == 500)
    assert health() == 503
    leave_room(resource.RLIM_INFINITY)
    until(lambda: health() == 200)
    assert send(failed) == 200

    leave_room(0)
    until(lambda: health() == 503)  # With no traffic at all.


def test_prefixes_keep_two_services_apart(serve, start_redis):
    url = start_redis().url
    assert [serve("--redis", url, "--redis-prefix", name).say("c", "hi") for name in "aba"] == [
        "buffered",
        "buffered",
        "duplicate",
    ]


def test_a_redis_that_could_lose_writes_is_named_at_the_start(serve, start_redis):
    assert "set appendonly yes" in serve("--redis", start_redis("--appendonly", "no").url).log


def test_rediss_checks_the_certificate(serve, start_redis, tmp_path):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=redis"
    extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    subprocess.run([*make.split(), *extensions.split()], cwd=tmp_path, check=True, capture_output=True)
    tls = "--port 0 --tls-port {port} --tls-cert-file cert.pem --tls-key-file key.pem --tls-auth-clients no"
    url = start_redis(*tls.split()).url.replace("redis:", "rediss:")

    assert serve("--redis", url, SSL_CERT_FILE="cert.pem").say("c", "hi") == "buffered"
    distrustful = serve("--redis", url)
    assert distrustful.end(None) == 1
    assert "certificate" in distrustful.log


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("redis://:s3cret@127.0.0.1:{port}", "refused the user or password"),
        ("redis://127.0.0.1:{port}", "refused the user or password"),
        ("redis://:s3cret/x@127.0.0.1:{port}", "percent-encoded"),
        (":s3cret@127.0.0.1:{port}", "must look like redis://"),
    ],
)
def test_a_bad_url_is_explained_and_not_repeated(serve, start_redis, url, cause):
    lull = serve("--redis", url.format(port=start_redis().port))
    assert lull.end(None) == 1
    assert cause in lull.log
    assert "s3cret" not in lull.log


def test_help_does_not_show_the_url_in_the_environment(serve):
    lull = serve("--help", LULL_REDIS="redis://:s3cret@127.0.0.1")
    assert lull.end(None) == 0
    assert "LULL_REDIS" in "".join(lull.stdout)
    assert "s3cret" not in "".join(lull.stdout)


def test_it_listens_on_loopback_unless_told_otherwise_and_given_a_token(serve):
    assert serve().printed("listening on ").startswith("http://127.0.0.1:")
    assert serve("--host", "0.0.0.0").printed("listening on ").startswith("http://0.0.0.0:")
    refused = serve("--host", "0.0.0.0", LULL_TOKEN="")
    assert refused.end(None) == 1
    assert "set LULL_TOKEN" in refused.log


def test_a_short_token_is_refused_beyond_loopback(serve):
    for name in ("LULL_TOKEN", "LULL_INGEST_TOKEN"):
        refused = serve("--host", "0.0.0.0", **{name: "changeme"})
        assert refused.end(None) == 1
        assert f"{name} needs 16 characters" in refused.log


def test_with_replies_turned_off_a_live_turn_does_not_come_again(replies_turned_off):
    lull, live = replies_turned_off
    time.sleep(max(0, live["at"] / 1000 + 61 - time.time()))
    lull.say("c", "anybody?")
    later = until(lambda: [output for output in lull.outputs() if output != live])
    assert [(texts(turn), turn.get("supersedes")) for turn in later] == [(["anybody?"], None)]
