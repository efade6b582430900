"""WhatsApp and Twilio, in through the API and out through the relay."""

import base64
import json

import pytest
from harness import ROOT, Chat, Stack, Subscriber, aws, eventually
from providers import CONVERSATIONS, CREDENTIAL, SECRET, channels, sample, sign
from test_agents import signing_secret


@pytest.fixture(scope="module")
def stack(api, agent):
    secrets = aws("secretsmanager")
    secret = secrets.create_secret(Name="lull-channels", SecretString="{}")["ARN"]
    stack = Stack("lull-providers").deploy(
        Policy={"quietMs": "1s"}, AgentUrl=agent.url, ChannelsSecretArn=secret
    )
    agent.secret = signing_secret(stack)
    assert stack.request("POST", "/webhooks/twilio").status == 404

    # As a user must: Twilio's URL is known only after the deploy.
    settings = {name: channels(api.url)[name] for name in ("whatsapp", "twilio")}
    settings["twilio"]["publicUrl"] = f"{stack.outputs['ApiUrl']}/webhooks/twilio"
    secrets.put_secret_value(SecretId=secret, SecretString=json.dumps(settings))
    eventually(lambda: stack.request("POST", "/webhooks/twilio").status == 401, "the new secret")
    yield stack
    stack.delete()


def post(stack, provider, body, signed=None, secret=SECRET):
    path = f"/webhooks/{provider}"
    kind = "application/x-www-form-urlencoded" if provider == "twilio" else "application/json"
    headers = sign(provider, signed or body, secret, url=stack.outputs["ApiUrl"] + path) if secret else {}
    return stack.request("POST", path, body, headers | {"Content-Type": kind})


@pytest.mark.parametrize("provider", ["whatsapp", "twilio"])
def test_a_wrong_missing_or_altered_signature_stores_nothing(stack, provider):
    body = sample(f"{provider}-message", ("0143", "0199"), *[("4711", "4799")] * (provider == "whatsapp"))
    assert post(stack, provider, body, secret="another-secret").status == 401
    assert post(stack, provider, body, secret=None).status == 401
    assert post(stack, provider, body.replace(b"open", b"shut"), signed=body).status == 401
    assert stack.item(CONVERSATIONS[provider].replace("0143", "0199").replace("4711", "4799")) is None


def test_whatsapp_in_and_out(stack, agent, api):
    chat = Chat(stack, Subscriber(stack), CONVERSATIONS["whatsapp"])
    handshake = "/webhooks/whatsapp?hub.mode=subscribe&hub.challenge=1158&hub.verify_token=verify-me"
    assert stack.request("GET", handshake).body == b"1158"

    assert post(stack, "whatsapp", sample("whatsapp-message")).status == 200
    call = agent.call()
    assert call.request["text"] == "Is the café open?"
    assert api.indicator().fields["message_id"] == "wamid.in1"
    call.answer(messages=["one", "two", "three"])

    first = api.send()
    assert (first.text, first.headers["authorization"]) == ("one", f"Bearer {CREDENTIAL}")
    post(stack, "whatsapp", sample("whatsapp-status", ("failed", "sent"), ("out1", "out0")))
    first.take("wamid.out0")
    api.send().take("wamid.out1")
    post(stack, "whatsapp", sample("whatsapp-status"))
    [failure] = chat.expect("failure")
    assert "24-hour window is closed" in failure["error"]
    assert failure["parts"] == ["two", "three"]

    Chat(stack, chat.bus, "whatsapp:100200300:12025550143").post("takeover")
    assert chat.inspect()["pausedUntil"]
    logs = "".join(stack.logs())
    assert not any(private in logs for private in [CREDENTIAL, SECRET, "12025550143", "US.4711", "open?"])


def test_twilio_in_and_out(stack, agent, api):
    # API Gateway hands over a form in base64, whatever the emulator does.
    body = sample("twilio-message")
    signature = sign("twilio", body, url=f"{stack.outputs['ApiUrl']}/webhooks/twilio")
    event = json.loads((ROOT / "events/ingest-message.json").read_text())
    event |= {"rawPath": "/webhooks/twilio", "headers": signature, "isBase64Encoded": True}
    answer = stack.invoke("IngestFunction", event | {"body": base64.b64encode(body).decode()})
    assert (answer["statusCode"], answer["headers"]["content-type"]) == (200, "text/xml")
    assert post(stack, "twilio", body).body == b"<Response/>"

    call = agent.call()
    assert call.request["text"] == "Is the café open?"
    call.answer(messages=["one", "two"])
    first = api.send()
    assert first.fields["StatusCallback"] == f"{stack.outputs['ApiUrl']}/webhooks/twilio"
    first.take("SMout1")
    assert post(stack, "twilio", sample("twilio-status")).status == 200
    second = api.send()
    second.take("SMout2")
    assert (first.text, second.text, second.fields["To"]) == ("one", "two", "+12025550143")
    assert second.at - first.at < 25, "it waited out deliveryTimeoutMs"


def test_what_cannot_be_used_is_acknowledged_and_counted(stack):
    assert post(stack, "whatsapp", b"nonsense").status == 200
    eventually(lambda: any('"Unusable":1' in line for line in stack.logs()), "the metric")
