"""Media, choices, quotes and templates: lull's requests beside those of each provider's SDK, and presses back.

Meta and Telegram publish no Python SDK, so pywa and aiogram stand in. Chatwoot has none that covers these.
"""

import json
import time
from urllib.parse import urlencode

import httpx
import pytest
from aiogram import methods
from providers import ACCOUNT, CONVERSATIONS, CREDENTIAL, PUBLIC_URL, SECRET, channels, sample
from pydantic import BaseModel
from pywa import WhatsApp
from pywa import types as wa
from pywa.types.templates import BodyText, TemplateLanguage
from sendblue_api import SendblueAPI
from slack_sdk.models import blocks
from twilio.rest import Client

LINE, PERSON = "+12025550100", "+12025550143"
MAP, MENU, SONG, CLIP = [f"https://shop.example/a.{end}" for end in ("png", "pdf", "mp3", "mp4")]
DAYS = [{"id": "day=5&fri", "label": "Friday"}, {"id": "day=6&sat", "label": "Saturday"}]
MANY = [{"id": f"table-{number}", "label": f"Table {number}"} for number in range(30)]
CONTENT_ID = "HX00000000000000000000000000000001"


def media(kind, url, text=None, **more):
    return {"text": text, "media": {"kind": kind, "url": url, **more}}


@pytest.fixture
def sent(lull, api):
    """The call that sends a part to someone who has never written."""

    def sent(conversation, part):
        assert (
            lull.post("send", conversationId=conversation, messages=[part], **{"as": "business"})
            == "accepted"
        )
        (call := api.send()).respond(200, {"ok": True})
        return call

    return sent


def by_pywa(method, **arguments):
    bodies = []

    def take(request):
        # Meta's reference writes a component's type in lower case.
        bodies.append(json.loads(request.content.replace(b'"BODY"', b'"body"')))
        contact = {"input": PERSON[1:], "wa_id": PERSON[1:]}
        return httpx.Response(200, json={"contacts": [contact], "messages": [{"id": "wamid.sdk"}]})

    client = WhatsApp("100200300", CREDENTIAL, session=httpx.Client(transport=httpx.MockTransport(take)))
    getattr(client, f"send_{method}")(PERSON[1:], **arguments)
    return bodies[0]


def test_whatsapp_gets_what_pywa_would_send(sent):
    buttons = [wa.Button(day["label"], day["id"]) for day in DAYS]
    rows = [wa.SectionRow(table["label"], table["id"]) for table in MANY[:10]]
    visit = {"name": "visit", "language": "en_US"}
    approved = {"name": "visit", "language": TemplateLanguage.ENGLISH_US}
    for part, expected in [
        (
            media("image", MAP, "**Here**") | {"replyTo": "wamid.in1"},
            by_pywa("image", image=MAP, caption="*Here*", reply_to_message_id="wamid.in1"),
        ),
        (media("audio", SONG), by_pywa("audio", audio=SONG)),
        (media("video", CLIP), by_pywa("video", video=CLIP)),
        (media("file", MENU, filename="menu.pdf"), by_pywa("document", document=MENU, filename="menu.pdf")),
        ({"text": "Day?", "choices": DAYS}, by_pywa("message", text="Day?", buttons=buttons)),
        (
            media("image", MAP, "Day?") | {"choices": DAYS},
            by_pywa("image", image=MAP, caption="Day?", buttons=buttons),
        ),
        ({"template": visit}, by_pywa("template", **approved)),
        (
            {"template": visit | {"variables": ["Friday", "9"]}},
            by_pywa("template", **approved, params=[BodyText.params("Friday", "9")]),
        ),
        (
            {"template": visit | {"variables": {"day": "Friday"}}},
            by_pywa("template", **approved, params=[BodyText.params(day="Friday")]),
        ),
    ]:
        assert sent(f"whatsapp:100200300:{PERSON}", part).fields == expected

    expected = by_pywa("message", text="Table?", buttons=wa.SectionList("Choose", [wa.Section("-", rows)]))
    del expected["interactive"]["action"]["sections"][0]["title"]  # Meta requires it only of several.
    assert sent(f"whatsapp:100200300:{PERSON}", {"text": "Table?", "choices": MANY[:10]}).fields == expected


def unknown_fields(value):
    if isinstance(value, list):
        return [name for item in value for name in unknown_fields(item)]
    if isinstance(value, BaseModel):
        return [*value.model_extra, *unknown_fields(list(vars(value).values()))]
    return []


def test_telegram_gets_what_aiogram_knows_as_its_methods(sent):
    bold = [{"type": "bold", "offset": 3, "length": 3}]
    keyboard = {"inline_keyboard": [[{"text": day["label"], "callback_data": day["id"]}] for day in DAYS]}
    quote = {"message_id": 7, "allow_sending_without_reply": True}
    for part, method, fields in [
        (
            {"text": "😀 **Day**", "choices": DAYS, "replyTo": "7"},
            methods.SendMessage,
            {"text": "😀 Day", "entities": bold, "reply_markup": keyboard, "reply_parameters": quote},
        ),
        (
            media("image", MAP, "😀 **Day**") | {"choices": DAYS},
            methods.SendPhoto,
            {"photo": MAP, "caption": "😀 Day", "caption_entities": bold, "reply_markup": keyboard},
        ),
        (media("image", MAP, filename="a.gif"), methods.SendAnimation, {"animation": MAP}),
        (media("audio", SONG), methods.SendAudio, {"audio": SONG}),
        (media("audio", SONG, mime="audio/ogg; codecs=opus"), methods.SendVoice, {"voice": SONG}),
        (media("video", CLIP), methods.SendVideo, {"video": CLIP}),
        (media("file", MENU), methods.SendDocument, {"document": MENU}),
    ]:
        call = sent(CONVERSATIONS["telegram"], part)
        assert (call.path.split("/")[-1], call.fields) == (method.__api_method__, {"chat_id": 4711} | fields)
        assert unknown_fields(method(**call.fields)) == []


def test_slack_gets_the_blocks_that_its_sdk_would_build(sent):
    def plain(text):
        return blocks.PlainTextObject(text=text, emoji=False)

    section = blocks.SectionBlock(text=blocks.MarkdownTextObject(text="*Which?*", verbatim=True))
    buttons = [
        blocks.ButtonElement(text=plain(day["label"]), action_id=f"choice-{index}", value=day["id"])
        for index, day in enumerate(DAYS)
    ]
    options = [blocks.Option(text=plain(table["label"]), value=table["id"]) for table in MANY]
    menu = blocks.StaticSelectElement(action_id="choice", options=options)
    for part, expected in [
        (
            media("image", MAP, "**Which?**", filename="Map") | {"choices": DAYS},
            [
                blocks.ImageBlock(image_url=MAP, alt_text="Map"),
                section,
                blocks.ActionsBlock(elements=buttons),
            ],
        ),
        ({"text": "**Which?**", "choices": MANY}, [section, blocks.ActionsBlock(elements=[menu])]),
    ]:
        built = [block.to_dict() for block in expected]
        assert sent("slack:T100:D200", part).fields == {
            "channel": "D200",
            "text": "*Which?*",
            "blocks": built,
        }


def test_twilio_gets_what_its_sdk_would_send(sent, api):
    twilio = Client(ACCOUNT, SECRET)
    twilio.api.base_url = api.url
    common = {"to": PERSON, "from_": LINE, "status_callback": f"{PUBLIC_URL}#rc=2&rp=all"}
    for part, fields in [
        (media("image", MAP, "**Here**"), {"body": "Here", "media_url": [MAP]}),
        (media("image", MAP), {"media_url": [MAP]}),
        (
            {"text": "Friday", "template": {"name": CONTENT_ID, "variables": ["Friday"]}},
            {"content_sid": CONTENT_ID, "content_variables": '{"1":"Friday"}'},
        ),
    ]:
        expected = api.send_by(lambda fields=fields: twilio.messages.create(**common, **fields))
        call = sent(CONVERSATIONS["twilio"], part)
        assert (call.path, call.fields) == (expected.path, expected.fields)


def test_sendblue_gets_what_its_sdk_would_send(sent, api):
    sendblue = SendblueAPI(api_key="key-id", api_secret=CREDENTIAL, base_url=api.url)
    common = {"from_number": LINE, "media_url": MAP, "reply_to": {"message_handle": "in1"}}
    for to, sdk in [
        (PERSON, lambda: sendblue.messages.send(number=PERSON, **common)),
        ("sb_group_1", lambda: sendblue.groups.send_message(group_id="sb_group_1", content="", **common)),
    ]:
        expected = api.send_by(sdk)
        call = sent(f"sendblue:{LINE}:{to}", media("image", MAP) | {"replyTo": "in1"})
        assert (call.path, call.fields) == (expected.path, expected.fields)


def answer(provider, offer):
    """The webhook by which a person takes the second choice, made of nothing but what lull sent."""
    match provider:
        case "whatsapp":
            action = offer["interactive"]["action"]
            kind = f"{offer['interactive']['type']}_reply"
            row = action["buttons"][1]["reply"] if "buttons" in action else action["sections"][0]["rows"][1]
            event = json.loads(sample("whatsapp-message"))
            message = event["entry"][0]["changes"][0]["value"]["messages"][0]
            del message["text"]
            message |= {"id": "wamid.in2", "type": "interactive", "interactive": {"type": kind, kind: row}}
        case "telegram":
            event = json.loads(sample("telegram-press"))
            event["callback_query"]["data"] = offer["reply_markup"]["inline_keyboard"][1][0]["callback_data"]
            event["callback_query"]["message"]["reply_markup"] = offer["reply_markup"]
        case "slack":
            first, *others = offer["blocks"][-1]["elements"]
            action = others[0] if others else {"type": first["type"], "selected_option": first["options"][1]}
            place = {"team": {"id": "T100"}, "channel": {"id": "C200"}, "user": {"id": "U4711"}}
            message = {"ts": "1798880410.000100", "thread_ts": offer["thread_ts"]}
            actions = [action | {"action_ts": f"{time.time():.6f}"}]
            event = place | {"type": "block_actions", "message": message, "actions": actions}
            return urlencode({"payload": json.dumps(event)}).encode()
        case "chatwoot":
            details = offer["content_attributes"] | {
                "submitted_values": [offer["content_attributes"]["items"][1]]
            }
            event = json.loads(sample("chatwoot-operator"))
            event |= {"event": "message_updated", "content_attributes": details}
        case "twilio":
            return sample("twilio-message", ("SMin1", "SMin2"), ("Is+the+caf%C3%A9+open%3F", "2"))
        case "sendblue":
            event = json.loads(sample("sendblue-message")) | {"message_handle": "in2", "content": "2"}
    return json.dumps(event).encode()


@pytest.mark.parametrize(
    ("provider", "choices"),
    [*((provider, DAYS) for provider in CONVERSATIONS), ("whatsapp", MANY[:10]), ("slack", MANY)],
)
def test_a_choice_comes_back_under_its_own_id(lull, agent, api, reply, provider, choices):
    reply(provider, {"text": "Which?", "choices": choices}, "Take your time.")
    (offer := api.send()).respond(200, {"ok": True})
    api.send().respond(200, {"ok": True})  # So the first part is known to be out.
    assert lull.webhook(provider, answer(provider, offer.fields))[0] == 200
    assert agent.call().request["messages"][-1]["choice"] == choices[1]


def test_a_file_that_the_provider_cannot_fetch_goes_as_a_link(reply, api):
    reply("telegram", media("image", MAP, "Here"), "Next")
    api.send().respond(400, {"ok": False, "description": "Bad Request: failed to get HTTP URL content"})
    (link := api.send()).take("8")
    assert (link.text, api.send().text) == (f"Here\n\n{MAP}", "Next")


def test_a_restart_goes_on_with_the_message_that_was_not_taken(lull, reply, api, serve):
    reply("telegram", media("image", MAP, "a" * 2000))
    api.send().take("8")
    api.send().respond(429, {}, {"Retry-After": "3"})
    while "will be tried again" not in lull.process.stderr.readline():
        pass
    time.sleep(1)
    lull.kill()
    serve(channels=channels(api.url))
    assert api.send().fields == {"chat_id": 4711, "text": "a" * 2000}


def test_a_part_that_cannot_go_is_a_failure_that_says_what_to_change(lull, reply, api):
    reply("whatsapp", {"template": {"name": "visit"}})
    assert "needs template.language" in lull.next("failure")["error"]
    assert api.sends.empty()
