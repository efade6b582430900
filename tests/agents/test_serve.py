"""`lull serve --agent`, over real sockets and a real file."""

import re
import ssl

import pytest
import trustme
from agents import PlayedAgent, free_port


def test_a_generated_secret_is_shown_and_signs(serve, agent):
    lull = serve(secret=None)
    agent.secret = re.search(r"LULL_AGENT_SECRET=(\S+)", lull.greeting)[1]
    lull.say("héllo 🙂")
    call = agent.call()
    assert call.request["text"] == "héllo 🙂"
    call.answer(message="ça va")
    assert lull.next("send")["text"] == "ça va"


@pytest.mark.parametrize("trusted", [True, False])
def test_https_reaches_only_an_agent_with_a_trusted_certificate(serve, secret, trusted):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    (authority if trusted else trustme.CA()).issue_cert("127.0.0.1").configure_cert(tls)
    with PlayedAgent(tls) as agent, authority.cert_pem.tempfile() as roots:
        agent.secret = secret
        lull = serve(url=agent.url, roots=roots, reply={"maxAttempts": 1})
        lull.say("hi")
        if trusted:
            agent.call().answer(message="hello")
            assert lull.next("send")["text"] == "hello"
        else:
            assert "certificate" in lull.next("failure")["error"]


def test_a_secret_read_in_from_a_windows_file_signs_alike(serve, agent, secret):
    serve(secret=f"\ufeff{secret}\r\n").say("hi")
    assert agent.call().request["text"] == "hi"


def test_the_old_secret_still_verifies_during_a_rotation(serve, agent, secret):
    serve(secret=f"whsec_{'new0' * 8} {secret}").say("hi")
    assert len(agent.call().headers["webhook-signature"].split()) == 2


def test_behind_a_load_balancer_any_process_takes_the_commit(serve, agent):
    port = free_port()
    options = ["--public-url", f"http://127.0.0.1:{port}/"]
    serve(*options).say("book it")
    call = agent.call()
    assert call.request["commit"]["url"] == f"http://127.0.0.1:{port}/v1/commit"
    serve(*options, port=port)
    assert call.commit() == "granted"


@pytest.mark.parametrize(
    ("setting", "named"),
    [({"url": "ftp://127.0.0.1"}, "https://"), ({"secret": "hunter2"}, "LULL_AGENT_SECRET")],
)
def test_a_bad_setting_stops_the_start(serve, setting, named):
    lull = serve(**setting)
    assert lull.process.wait() != 0
    assert named in lull.greeting


@pytest.mark.parametrize(("options", "terminal"), [([], True), (["--sends", "printed"], False)])
def test_someone_who_only_watches_sees_every_part(serve, agent, options, terminal):
    lull = serve(*options, terminal=terminal)
    lull.say("hi")
    agent.call().answer(messages=["one", "two", "three"], handoff=True)
    assert [lull.next("send")["text"] for _ in range(3)] == ["one", "two", "three"]
    lull.next("handoff")


@pytest.mark.parametrize(("options", "terminal"), [([], False), (["--sends", "confirmed"], True)])
def test_someone_who_delivers_parts_sets_their_pace(serve, agent, options, terminal):
    lull = serve(*options, terminal=terminal)
    lull.say("hi")
    agent.call().answer(messages=["one", "two", "three"])
    assert lull.post("delivered", eventId=lull.next("send")["id"]) == "accepted"
    lull.next("send")
    lull.say("wait")
    assert agent.call().request["interrupted"] == {
        "reason": "message",
        "sent": ["one", "two"],
        "cancelled": ["three"],
    }


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (500, b"private", "500 Internal Server Error"),
        (401, b"private", "signing secret"),
        (200, b"<p>private</p>", "cannot be used"),
        (200, b"private " * 2_000_000, "over the limit"),
    ],
    ids=["error", "refusal", "nonsense", "endless"],
)
def test_a_fault_is_retried_then_reported_without_text_in_the_log(serve, agent, status, body, cause):
    lull = serve(url=f"{agent.url}?key=private", reply={"maxAttempts": 2})
    lull.say("private")
    for _ in range(2):
        agent.call().respond(status, body)
    failure = lull.next("failure")
    assert cause in failure["error"]
    log = lull.log()
    assert cause in log
    assert "private" not in log
    assert '"ada"' not in log
    assert failure["eventId"] not in log, "it holds an unsalted hash of the conversation's id"


def test_an_agent_that_is_not_there_is_reported(serve):
    lull = serve(url=f"http://127.0.0.1:{free_port()}/?key=private", reply={"maxAttempts": 1})
    lull.say("hi")
    error = lull.next("failure")["error"]
    assert "refused" in error
    assert "private" not in error


def test_a_redirect_is_not_followed(serve, agent):
    lull = serve(reply={"maxAttempts": 1})
    lull.say("hi")
    with PlayedAgent() as elsewhere:
        agent.call().respond(307, Location=elsewhere.url)
        assert "redirects are not followed" in lull.next("failure")["error"]
        assert elsewhere.calls.empty()


def test_a_turn_that_a_kill_cuts_off_is_answered_after_the_restart(serve, agent):
    lull = serve(reply={"timeoutMs": "3s"})
    lull.say("hi")
    first = agent.call()
    lull.kill()

    lull = serve(reply={"timeoutMs": "3s"})
    again = agent.call()
    assert (again.request["text"], again.request["supersedes"]) == ("hi", first.request["id"])
    again.answer(message="hello")
    assert lull.next("send")["text"] == "hello"


def test_a_committed_turn_that_a_kill_cuts_off_is_reported_and_not_run_again(serve, agent):
    lull = serve(reply={"timeoutMs": "3s"})
    lull.say("book it")
    assert agent.call().commit() == "granted"
    lull.kill()

    failure = serve(reply={"timeoutMs": "3s"}).next("failure")
    assert [message["text"] for message in failure["messages"]] == ["book it"]
    assert agent.calls.empty()


def test_a_stored_reply_survives_a_kill_without_the_agent(serve, agent):
    lull = serve()
    lull.say("hi")
    agent.call().answer(messages=["one", "two"])
    first = lull.next("send")
    lull.kill()

    lull = serve()
    assert lull.post("delivered", eventId=first["id"]) == "accepted"
    while (send := lull.next("send")) == first:  # An output may come twice.
        pass
    assert send["text"] == "two"
    assert agent.calls.empty()


def test_a_stop_waits_for_the_answer_in_hand(serve, agent):
    lull = serve()
    lull.say("book it")
    call = agent.call()
    lull.process.terminate()
    assert call.commit() == "granted"
    call.answer(message="booked")
    assert lull.next("send")["text"] == "booked"
    assert lull.process.wait() == 0


@pytest.mark.parametrize(("grace", "signals"), [("1s", 1), ("1h", 2)])
def test_a_turn_that_a_stop_cuts_off_does_not_wait_out_its_timeout(serve, agent, grace, signals):
    lull = serve("--stop-grace", grace)
    lull.say("hi")
    first = agent.call()
    lull.process.terminate()
    assert "stopping" in lull.process.stderr.readline()
    if signals == 2:
        lull.process.terminate()
    assert lull.process.wait(20) == 0
    assert serve().next("turn")["supersedes"] == first.request["id"]


def test_plain_http_beyond_loopback_takes_an_option(serve, agent):
    url = agent.url.replace("127.0.0.1", "0.0.0.0")  # It is no loopback address, and yet leads there.
    refused = serve(url=url)
    assert refused.process.wait() != 0
    assert "--allow-http-agent" in refused.greeting
    serve("--allow-http-agent", url=url).say("hi")
    assert agent.call().request["text"] == "hi"
