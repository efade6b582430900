"""The agent's replies, out of `lull serve` to a stand-in for each provider."""

import json
import time

import pytest
from agents import free_port
from providers import ACCOUNT, CONVERSATIONS, CREDENTIAL, PUBLIC_URL, SECRET, Api, channels
from sendblue_api import SendblueAPI
from slack_sdk import WebClient
from twilio.rest import Client

TEXT = "Yes, it’s open: 9+ to 5 😀"  # noqa: RUF001
LINE, PERSON, THREAD = "+12025550100", "+12025550143", "1798880400.000200"
CREDENTIALS = ["authorization", "sb-api-key-id", "sb-api-secret-key", "api-access-token"]


def essence(call):
    return call.path, call.fields, {name: call.headers[name] for name in CREDENTIALS if name in call.headers}


def expected_calls(provider, api):
    """The calls that show typing, send TEXT and hide typing. Where there is an official SDK, it makes them."""
    if provider == "whatsapp":
        path, bearer = "/100200300/messages", {"authorization": f"Bearer {CREDENTIAL}"}
        show = {"status": "read", "message_id": "wamid.in1", "typing_indicator": {"type": "text"}}
        send = {"recipient_type": "individual", "to": PERSON[1:], "type": "text", "text": {"body": TEXT}}
        return [(path, {"messaging_product": "whatsapp"} | fields, bearer) for fields in (show, send)]
    if provider == "telegram":
        methods = {"sendChatAction": {"action": "typing"}, "sendMessage": {"text": TEXT}}
        return [
            (f"/bot77:{CREDENTIAL}/{name}", {"chat_id": 4711} | body, {}) for name, body in methods.items()
        ]
    if provider == "chatwoot":
        path, token = "/api/v1/accounts/3/conversations/42", {"api-access-token": CREDENTIAL}
        on, off = [(f"{path}/toggle_typing_status", {"typing_status": to}, token) for to in ("on", "off")]
        return [
            on,
            (f"{path}/messages", {"content": TEXT, "message_type": "outgoing", "private": False}, token),
            off,
        ]

    if provider == "twilio":
        twilio = Client(ACCOUNT, SECRET)
        twilio.api.base_url = twilio.messaging.base_url = api.url
        addresses = {"to": f"whatsapp:{PERSON}", "from_": f"whatsapp:{LINE}"}
        twilio.messaging.v2.typing_indicator.create("whatsapp", "SMin1")

        def send():
            twilio.messages.create(**addresses, body=TEXT, status_callback=f"{PUBLIC_URL}#rc=2&rp=all")
    elif provider == "slack":
        slack = WebClient(CREDENTIAL, base_url=api.url)
        for status in ("processing", "active"):
            slack.agents_sessions_setStatus(channel_id="C200", thread_ts=THREAD, status=status)

        def send():
            slack.chat_postMessage(channel="C200", thread_ts=THREAD, text=TEXT)
    else:
        sendblue = SendblueAPI(api_key="key-id", api_secret=CREDENTIAL, base_url=api.url)
        for state in ("start", "stop"):
            sendblue.typing_indicators.send(from_number=LINE, number=PERSON, state=state)

        def send():
            sendblue.messages.send(from_number=LINE, number=PERSON, content=TEXT)

    sent = api.send_by(send)
    show, *hide = [api.indicator() for _ in range(api.indicators.qsize())]
    return [essence(call) for call in (show, sent, *hide)]


def nothing_is_sent(api, seconds=0.3):
    time.sleep(seconds)
    return api.sends.empty()


@pytest.mark.parametrize("provider", CONVERSATIONS)
def test_a_webhook_comes_in_and_the_reply_goes_out_after_a_typing_indicator(lull, agent, api, provider):
    expected = expected_calls(provider, api)
    # Twilio has an indicator on WhatsApp alone.
    lull.hear(f"{provider}-message", *[("=%2B", "=whatsapp%3A%2B")] * (provider == "twilio"))
    call, show = agent.call(), api.indicator()
    assert call.request["text"] == "Is the café open?"
    assert call.request["conversationId"].replace(":whatsapp:", ":") == CONVERSATIONS[provider]

    call.answer(message=TEXT)
    (sent := api.send()).take("out1")
    hide = [api.indicator() for _ in expected[2:]]
    assert [essence(call) for call in (show, sent, *hide)] == expected
    assert nothing_is_sent(api)
    assert api.indicators.empty()


def test_the_indicator_is_renewed_while_the_agent_thinks_and_hidden_at_a_takeover(lull, agent, api):
    for provider in ("telegram", "chatwoot"):
        lull.hear(f"{provider}-message")
        agent.call()
        api.indicator()
    lull.post("takeover", conversationId=CONVERSATIONS["chatwoot"])
    later = api.indicator().fields | api.indicator().fields
    assert (later["action"], later["typing_status"]) == ("typing", "off")


def test_a_long_part_is_divided_between_sentences(reply, api):
    sentences = ["😀" * 400 + ".", "b" * 700 + ".", "c" * 200 + "."]
    reply("twilio", " ".join(sentences))
    for number, text in enumerate([" ".join(sentences[:2]), sentences[2]]):
        call = api.send()
        assert call.text == text
        call.take(f"SM{number}")


@pytest.mark.parametrize("overtakes", [False, True])
@pytest.mark.parametrize(
    ("provider", "message_id", "swaps"),
    [("whatsapp", "wamid.out1", [("failed", "sent")]), ("twilio", "SMout1", []), ("sendblue", "out1", [])],
)
def test_the_next_part_waits_for_the_status_of_the_last(
    lull, reply, api, provider, message_id, swaps, overtakes
):
    reply(provider, "one", "two")
    first = api.send()
    steps = [lambda: first.take(message_id), lambda: lull.hear(f"{provider}-status", *swaps)]
    earlier, later = steps[::-1] if overtakes else steps
    earlier()
    assert nothing_is_sent(api)
    later()
    settled_at = time.monotonic()
    assert api.send().text == "two"
    assert time.monotonic() - settled_at < 15, "it waited out deliveryTimeoutMs"


@pytest.mark.parametrize("overtakes", [False, True])
def test_a_closed_window_is_a_failure_that_says_so(lull, reply, api, overtakes):
    reply("whatsapp", "one", "two")
    call = api.send()
    steps = [lambda: call.take("wamid.out1"), lambda: lull.hear("whatsapp-status")]
    for step in steps[::-1] if overtakes else steps:
        step()
    failure = lull.next("failure")
    assert "24-hour window is closed" in failure["error"]
    assert failure["parts"] == ["one", "two"]


def test_retry_after_is_obeyed_and_the_next_part_waits_too(serve, agent, api):
    lull = serve(channels=channels(api.url), reply={"deliveryTimeoutMs": 200})
    lull.hear("slack-message")
    agent.call().answer(messages=["one", "two"])
    (refused := api.send()).respond(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": "2"})
    (again := api.send()).take("out1")
    assert (again.text, api.send().text) == ("one", "two")
    assert again.at - refused.at >= 2


def test_a_wait_past_all_patience_is_a_failure(lull, reply, api):
    reply("telegram", "one")
    api.send().respond(429, {"ok": False, "parameters": {"retry_after": 3600}})
    assert "a wait of 1h" in lull.next("failure")["error"]


def test_a_provider_that_is_unavailable_is_tried_again(reply, api):
    reply("twilio", "one")
    api.send().respond(503, "")
    assert api.send().text == "one"


def test_a_blocked_number_is_an_opt_out(lull, reply, api):
    reply("twilio", {"text": "one", "media": {"kind": "image", "url": "https://shop.example/map.png"}})
    api.send().respond(400, {"code": 21610, "message": "Attempt to send to unsubscribed recipient"})
    assert "21610" in lull.next("failure")["error"]
    reminder = {"conversationId": CONVERSATIONS["twilio"], "as": "business", "messages": ["two"]}
    assert lull.post("send", **reminder) == "refused"
    assert nothing_is_sent(api)


def test_a_handoff_opens_the_conversation_in_chatwoot(lull, agent, api):
    lull.hear("chatwoot-message")
    agent.call().answer(handoff=True)
    call = api.send()
    assert (call.path, call.fields) == (
        "/api/v1/accounts/3/conversations/42/toggle_status",
        {"status": "open"},
    )


def test_a_takeover_during_the_wait_stops_the_retry(lull, reply, api):
    reply("telegram", "one")
    api.send().respond(429, {}, {"Retry-After": "2"})
    time.sleep(0.3)
    lull.post("takeover", conversationId=CONVERSATIONS["telegram"])
    assert nothing_is_sent(api, 2.5)


@pytest.mark.parametrize("fault", ["timeout", "hang-up", "500"])
def test_a_call_that_may_have_gone_through_is_never_repeated(lull, reply, api, fault):
    reply("telegram", "one", "two")
    call = api.send()
    {"timeout": lambda: time.sleep(14), "hang-up": call.hang_up, "500": lambda: call.respond(500, "")}[
        fault
    ]()
    failure = lull.next("failure")
    assert "may or may not have gone out" in failure["error"]
    assert nothing_is_sent(api)
    assert CREDENTIAL not in json.dumps(failure) + lull.log()


def test_a_crash_during_the_call_does_not_repeat_it(lull, reply, agent, api, serve):
    reply("telegram", "one")
    api.send()
    lull.kill()
    serve(channels=channels(api.url)).hear("slack-message")
    agent.call().answer(message="to someone else")
    assert api.send().text == "to someone else"
    assert nothing_is_sent(api, 1)


def test_a_provider_that_was_not_reached_is_tried_again(serve, agent):
    port = free_port()
    lull = serve(channels=channels(f"http://127.0.0.1:{port}"))
    lull.hear("telegram-message")
    agent.call().answer(message="one")
    lull.next("send")
    time.sleep(0.3)
    with Api(port) as api:
        assert api.send().text == "one"


def test_the_bots_own_echo_is_no_takeover_even_before_the_call_returns(lull, reply, api):
    reply("chatwoot", "Let me check.", "two")
    call = api.send()
    lull.hear("chatwoot-operator")  # As it looks when the bot posts with a person's token.
    call.take("72")
    assert api.send().text == "two"
