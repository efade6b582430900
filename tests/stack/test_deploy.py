"""Creating, updating and deleting stacks."""

import json

import pytest
from harness import Chat, DeployFailed, Subscriber, aws


def test_a_mistyped_policy_fails_the_deploy_by_name(new_stack):
    with pytest.raises(DeployFailed, match="quiteMs"):
        new_stack.deploy(Policy={"quiteMs": 1000})


def test_a_missing_bus_fails_the_deploy(new_stack):
    with pytest.raises(DeployFailed, match=r"no-such-bus.*ResourceNotFound"):
        new_stack.deploy(EventBusName="no-such-bus")


def test_the_relay_is_handed_a_handoff_and_no_send_that_it_has_claimed(new_stack):
    channels = aws("secretsmanager").create_secret(Name=new_stack.name, SecretString="{}")["ARN"]
    new_stack.deploy(ChannelsSecretArn=channels, RelayConcurrency="7")
    rules = aws("events").list_rules(EventBusName=new_stack.outputs["EventBusName"])["Rules"]
    [pattern] = [rule["EventPattern"] for rule in rules if "RelayRule" in rule["Name"]]

    def is_handed(kind, **detail):
        event = {
            "id": "1",
            "account": "000000000000",
            "region": "us-east-1",
            "time": "2027-01-01T00:00:00Z",
            "source": "lull",
            "resources": [new_stack.outputs["StackId"]],
            "detail-type": kind,
            "detail": {"type": kind, **detail},
        }
        return aws("events").test_event_pattern(EventPattern=pattern, Event=json.dumps(event))["Result"]

    assert is_handed("handoff")
    assert is_handed("send")
    assert not is_handed("send", claimed=True)
    assert not is_handed("turn"), "this stack has no agent"


def test_a_second_stack_through_its_whole_life(stack, bus, new_stack):
    shared = stack.outputs["EventBusName"]
    # Quoted as docs/deploy.md shows it.
    new_stack.sam_deploy("--parameter-overrides", f"EventBusName={shared}", """Policy='{"quietMs": "1s"}'""")
    chat = Chat(new_stack, Subscriber(new_stack))

    chat.say("on a shared bus")
    chat.expect("turn")
    assert bus.outputs(chat.id) == [], "the first stack's rule took the second stack's turn"

    with pytest.raises(DeployFailed, match="quietMs"):
        new_stack.deploy(EventBusName=shared, Policy={"quietMs": "soon"})
    chat.say("after a failed update")
    chat.expect("turn", 2)

    token = new_stack.token("Ingest")
    new_stack.deploy(Policy={"quietMs": "1s", "expire": {"after": "3s"}})
    assert new_stack.outputs["EventBusName"] == shared
    assert new_stack.token("Ingest") == token
    chat.say("after an update")
    chat.expect("turn", 3)
    chat.expect("expire")

    new_stack.delete()
    assert new_stack.item(chat.id), "the table went with the stack"
    assert aws("events").describe_event_bus(Name=shared)
