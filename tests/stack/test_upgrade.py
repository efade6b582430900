"""A stack of release 0.1.0, with conversations and wake-ups in it, is upgraded and given another policy."""

import json
import re
import time
from pathlib import Path
from urllib.parse import urlencode

import pytest
from harness import ROOT, Chat, Stack, Subscriber, aws, drain, eventually
from providers import channels
from samtranslator.yaml_helper import yaml_parse
from test_agents import signing_secret
from whatsapp import Person

DAY = 86_400
POLICY = {"quietMs": "1s", "history": {}, "retentionMs": "90d"}
# What holds data or a secret, or has an address that users were given.
LASTING = [
    "Api",
    "Table",
    "WakeupQueue",
    "ScheduleGroup",
    "Bus",
    "IngestToken",
    "ControlToken",
    "AgentSecret",
]
# Stored ids keep the length that they have in the samples. These fill more than one page of a scan.
SAMPLED, WAITING = "whatsapp:+15550100", "whatsapp:+15550199"
IDLE = [f"whatsapp:+155502{number:02}" for number in range(40)]


def released_template(folder):
    """It gets today's binaries, of which only the check runs before the upgrade."""
    template = yaml_parse((Path(__file__).parent / "samples/template-0.1.0.yaml").read_text())
    del template["Globals"]["Function"]["CodeUri"], template["Metadata"]
    built = yaml_parse((ROOT / ".aws-sam/build/template.yaml").read_text())["Resources"]
    for name, resource in template["Resources"].items():
        if resource["Type"] == "AWS::Serverless::Function":
            resource["Properties"]["CodeUri"] = str(
                ROOT / ".aws-sam/build" / built[name]["Properties"]["CodeUri"]
            )
    (path := folder / "template.yaml").write_text(json.dumps(template))
    return path


def seed(stack, name, conversation):
    """Stores a sample that the release wrote, moved to now and to this id. Returns its wake-ups."""
    sample = json.loads((ROOT / f"infra/runtime/tests/samples/01-{name}.json").read_text())
    shift = int(time.time() * 1000) - sample["at"]

    def move(time):
        return b"\x1b" + (int.from_bytes(time[1]) + shift).to_bytes(8)

    # In CBOR, a time of the samples' months is 0x1b and these eight bytes.
    record = re.sub(rb"(?s)\x1b(\0\0\x01[\xa3\xa4]....)", move, bytes.fromhex(sample["record"]))
    version, token = sample["stamp"]
    numbers = {"v": version, "t": token, "ttl": int(time.time()) + 30 * DAY}
    item = {"id": {"S": conversation}, "b": {"B": record.replace(SAMPLED.encode(), conversation.encode())}}
    item |= {key: {"N": str(number)} for key, number in numbers.items()}
    aws("dynamodb").put_item(TableName=stack.outputs["TableName"], Item=item)
    wakeups = map(json.loads, sample["wakeups"])
    return [wakeup | {"conversationId": conversation, "due": wakeup["due"] + shift} for wakeup in wakeups]


def take_wakeups(stack, enabled):
    mappings = aws("lambda").list_event_source_mappings(FunctionName=stack.resource("TickFunction"))
    [mapping] = mappings["EventSourceMappings"]
    aws("lambda").update_event_source_mapping(UUID=mapping["UUID"], Enabled=enabled)


@pytest.fixture(scope="module")
def stack(api, agent, tmp_path_factory):
    settings = json.dumps({"whatsapp": channels(api.url)["whatsapp"]})
    secret = aws("secretsmanager").create_secret(Name="lull-upgraded", SecretString=settings)["ARN"]
    stack = Stack("lull-upgraded")
    stack.deploy(
        released_template(tmp_path_factory.mktemp("released")), AgentUrl=agent.url, ChannelsSecretArn=secret
    )
    agent.secret = signing_secret(stack)
    before = [stack.resource(name) for name in LASTING]

    take_wakeups(stack, False)
    for conversation in IDLE:
        seed(stack, "paused", conversation)
    for wakeup in seed(stack, "buffering", WAITING):
        aws("sqs").send_message(QueueUrl=stack.outputs["WakeupQueueUrl"], MessageBody=json.dumps(wakeup))

    stack.deploy(Policy=POLICY)
    assert [stack.resource(name) for name in LASTING] == before
    stack.bus = Subscriber(stack)
    take_wakeups(stack, True)
    yield stack
    assert drain(stack.outputs["DeadLetterQueueUrl"]) == []
    stack.delete()


def get(stack, path, **query):
    headers = {"Authorization": f"Bearer {stack.token('Control')}"}
    response = stack.request("GET", f"{path}?{urlencode(query)}", headers=headers)
    assert response.status == 200, response
    return response.json


def said(lines):
    return [(line["role"], line["text"]) for line in lines]


def test_a_message_that_was_waiting_is_answered(stack, agent):
    call = agent.call()
    assert (call.request["conversationId"], call.request["messages"][0]["text"]) == (WAITING, "hi")
    call.answer(message="hello again")
    chat = Chat(stack, stack.bus, WAITING)
    assert [send["text"] for send in chat.expect("send")] == ["hello again"]
    assert chat.say("hi", "m1") == "duplicate"


def test_a_changed_policy_reaches_conversations_that_nobody_touches(stack):
    def days_kept():
        return {round((int(stack.item(each)["ttl"]["N"]) - time.time()) / DAY) for each in IDLE}

    def passes():
        return sum("has reached every stored conversation" in line for line in stack.logs())

    eventually(lambda: passes() == 1, "the upgrade's pass")
    assert days_kept() == {90}

    stack.deploy(Policy=POLICY | {"retentionMs": "7d"})
    eventually(lambda: passes() == 2, "the second pass")
    assert days_kept() == {7}


def test_history_is_kept_handed_to_the_agent_and_erased(stack, agent, api):
    def pages():
        values = {":id": {"S": person.chat.id}}
        table = stack.outputs["HistoryTableName"]
        query = {"KeyConditionExpression": "id = :id", "ExpressionAttributeValues": values}
        return aws("dynamodb").query(TableName=table, **query)["Count"]

    person = Person(stack, stack.bus)
    person.write("are you open?")
    agent.call().answer(message="until six")
    person.receive(api.send())
    eventually(pages, "a page of history")

    person.write("and tomorrow?")
    call = agent.call()
    first = [("person", "are you open?"), ("agent", "until six")]
    assert said(call.request["history"]) == first
    call.answer(message="until noon")
    person.receive(api.send())
    whole = [*first, ("person", "and tomorrow?"), ("agent", "until noon")]
    eventually(lambda: said(get(stack, "/v1/history", id=person.chat.id)["lines"]) == whole, "every line")

    person.chat.post("forget")
    assert (pages(), get(stack, "/v1/history", id=person.chat.id)["lines"]) == (0, [])


def test_a_person_who_waits_for_a_human_is_listed_until_one_comes(stack, agent):
    def waiting():
        listed = get(stack, "/v1/conversations", state="waiting")["conversations"]
        return {entry["conversationId"]: entry["reason"] for entry in listed}

    person = Person(stack, stack.bus)
    person.write("a human, please")
    agent.call().answer(messages=[], handoff=True)
    eventually(lambda: waiting().get(person.chat.id) == "handoff", "the person to be listed")

    person.chat.post("takeover")
    assert person.chat.id not in waiting()
