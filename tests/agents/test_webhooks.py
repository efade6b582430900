"""Providers' webhooks, into `lull serve`."""

import json
import sqlite3
from contextlib import closing

import pytest
from providers import CONVERSATIONS, PUBLIC_URL, sample, sign


@pytest.mark.parametrize("provider", CONVERSATIONS)
def test_a_wrong_missing_altered_or_old_signature_stores_nothing(lull, provider, tmp_path):
    body = sample(f"{provider}-message")
    forgeries = [(body, {}), (body, sign(provider, body, "another-secret"))]
    forgeries.append((body, {name: value[:-2] for name, value in sign(provider, body).items()}))
    if provider not in ("telegram", "sendblue"):  # These two sign nothing, and send the secret itself.
        forgeries.append((body.replace(b"open", b"shut"), sign(provider, body)))
    if provider in ("slack", "chatwoot"):
        forgeries += [(body, sign(provider, body, age=age)) for age in (310, -310)]
    if provider == "twilio":
        forgeries.append((body, sign(provider, body, url=f"{lull.url}/webhooks/twilio")))

    def stored():
        with closing(sqlite3.connect(tmp_path / "lull.db")) as db:
            return db.execute("select count(*) from conversations").fetchone()[0]

    assert {lull.webhook(provider, *forgery)[0] for forgery in forgeries} == {401}
    assert stored() == 0
    assert lull.webhook(provider, body, sign(provider, body, age=290))[0] == 200
    assert stored() > 0


def test_twilio_may_sign_the_port_and_is_answered_in_twiml(lull):
    body = sample("twilio-message")
    headers = sign("twilio", body, url=PUBLIC_URL.replace(".example", ".example:443"))
    assert lull.webhook("twilio", body, headers) == (200, b"<Response/>")


def test_handshakes(lull):
    path = "/webhooks/whatsapp?hub.mode=subscribe&hub.challenge=1158&hub.verify_token="
    assert lull.get(path + "verify-me") == (200, b"1158")
    assert [lull.get(path + token)[0] for token in ("wrong", "")] == [401, 401]
    assert lull.webhook("slack", sample("slack-handshake")) == (200, b"a-challenge")
    assert lull.webhook("slack", sample("slack-handshake"), {})[0] == 401


@pytest.mark.parametrize("order", [1, -1])
def test_slacks_two_events_for_a_mention_are_one_message(lull, agent, order):
    mention = sample("slack-message", ('"message"', '"app_mention"'), ("Ev1", "Ev2"))
    for body in [sample("slack-message"), mention][::order]:
        lull.webhook("slack", body)
    assert lull.next("drop")["reason"] == "duplicate"
    assert agent.call().request["text"] == "Is the café open?"


@pytest.mark.parametrize("known_before", [True, False])
def test_a_helpdesk_takes_over_by_phone_number_a_person_who_then_hides_it(lull, agent, known_before):
    if known_before:
        lull.hear("whatsapp-message")
        agent.call().answer(silence=True)
    lull.post("takeover", conversationId="whatsapp:100200300:12025550143")
    lull.hear("whatsapp-message", ("in1", "in2"))
    lull.hear(
        "whatsapp-message", ("in1", "in3"), ('"from": "12025550143",', ""), ('"wa_id": "12025550143",', "")
    )

    drops = [lull.next("drop"), lull.next("drop")]
    expected = [(CONVERSATIONS["whatsapp"], "paused", f"wamid.in{number}") for number in (2, 3)]
    assert [(drop["conversationId"], drop["reason"], drop["messageId"]) for drop in drops] == expected


@pytest.mark.parametrize(
    ("provider", "reply", "said"),
    [
        ("whatsapp", "operator", "Let me check."),
        ("chatwoot", "operator", "Let me check."),
        ("sendblue", "status", "It is."),
    ],
)
def test_an_operators_reply_is_a_takeover_with_its_text(lull, agent, provider, reply, said):
    lull.hear(f"{provider}-{reply}")
    assert lull.post("release", conversationId=CONVERSATIONS[provider]) == "accepted"
    lull.hear(f"{provider}-message")
    assert [(line["role"], line["text"]) for line in agent.call().request["context"]] == [("operator", said)]


def test_what_cannot_be_used_is_acknowledged_and_counted(lull):
    assert lull.webhook("telegram", b"private nonsense") == (200, b"")
    [line] = lull.log().splitlines()
    assert json.loads(line)["unusable"] == 1
    assert "private" not in line


def test_a_mistake_in_the_configuration_stops_the_start(serve):
    lull = serve(channels={"twilio": {"authToken": "private"}})
    assert lull.process.wait() != 0
    assert "LULL_CHANNELS" in lull.greeting
    assert "twilio: missing field `publicUrl`" in lull.greeting


@pytest.mark.parametrize("provider", CONVERSATIONS)
def test_an_id_alone_reaches_someone_who_has_never_written(lull, api, provider):
    send = {"conversationId": CONVERSATIONS[provider], "as": "business", "messages": ["Your table is ready"]}
    assert lull.post("send", **send) == "accepted"
    assert api.send().text == "Your table is ready"


def test_a_number_may_be_typed_with_its_plus_and_spaces(lull):
    lull.post("takeover", conversationId="whatsapp:100200300:+1 202 555 0143")
    lull.hear("whatsapp-message")
    assert lull.next("drop")["reason"] == "paused"


@pytest.mark.parametrize("own", ["whatsapp:100200300:+12025550143", "whatsapp:100200300:12025550143"])
def test_a_gateway_keeps_a_conversation_whose_id_looks_like_a_providers(lull, agent, own):
    lull.post("message", conversationId=own, messageId="1", text="hello")
    call = agent.call()
    assert call.request["conversationId"] == own
    call.answer(silence=True)
    lull.post("send", **{"conversationId": own, "as": "operator", "messages": ["Hello"]})
    send = lull.next("send")
    assert (send["conversationId"], send.get("route")) == (own, None)


def test_stop_by_sms_is_left_to_twilio_and_lasts_until_start(lull, agent):
    def text(number, words):
        lull.hear("twilio-message", ("SMin1", f"SMin{number}"), ("Is+the+caf%C3%A9+open%3F", words))

    for number, words in enumerate(["Stop", "why", "START"]):
        text(number, words)
        assert lull.next("drop")["messageId"] == f"SMin{number}"
    text(3, "yes")
    assert agent.call().request["text"] == "yes"
