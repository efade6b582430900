"""The reply loop, with each way of attaching an agent."""

import io
import json
import time
import zipfile
from urllib.parse import urlsplit
from uuid import uuid4

import pytest
from agents import free_port, run_example
from harness import ROOT, Chat, DeployFailed, Stack, Subscriber, aws, eventually
from harness.aws import ENDPOINT

POLICY = {"quietMs": "1s"}

LAMBDA_AGENT = """
def handler(turn, context):
    if turn["text"].startswith("crash"):
        raise ValueError(turn["text"])
    return {"messages": [turn["text"].upper(), turn["commit"]["url"]], "handoff": True}
"""


def connect(stack, function):
    """Points a function at the API by its path: the emulator's host name for it does not resolve."""
    name = stack.resource(function)
    variables = aws("lambda").get_function_configuration(FunctionName=name)["Environment"]["Variables"]
    assert variables["LULL_API_URL"] == stack.outputs["ApiUrl"]
    api = urlsplit(stack.outputs["ApiUrl"]).hostname.split(".")[0]
    variables["LULL_API_URL"] = f"{ENDPOINT}/_aws/execute-api/{api}"
    aws("lambda").update_function_configuration(FunctionName=name, Environment={"Variables": variables})


def signing_secret(stack):
    """Sets one: the emulator's own has punctuation, although the template excludes it."""
    secret = f"whsec_{uuid4().hex}"
    aws("secretsmanager").put_secret_value(SecretId=stack.outputs["AgentSecretArn"], SecretString=secret)
    return secret


def texts(outputs):
    return [output["text"] for output in outputs]


def sample(name):
    return json.loads((ROOT / f"events/bus-{name}.json").read_text())


@pytest.fixture(scope="module")
def stack(agent):
    stack = Stack("lull-relay").deploy(Policy=POLICY, AgentUrl=agent.url)
    connect(stack, "RelayFunction")
    agent.secret = signing_secret(stack)
    yield stack
    stack.delete()


@pytest.fixture(scope="module")
def bus(stack):
    return Subscriber(stack)


def test_a_correction_while_the_agent_thinks_gives_one_answer_to_both_messages(chat, agent):
    chat.say("a table on friday")
    first = agent.call()
    chat.say("sorry, saturday")
    first.answer(message="friday it is")

    second = agent.call()
    assert texts(second.request["messages"]) == ["a table on friday", "sorry, saturday"]
    assert second.request["supersedes"] == first.request["id"]
    second.answer(message="saturday it is")

    [send] = chat.expect("send")
    chat.post("delivered", eventId=send["id"])
    assert chat.inspect()["phase"] == "idle"
    assert texts(chat.outputs("send")) == ["saturday it is"]


def test_a_message_between_two_parts_cancels_the_second(chat, agent):
    chat.say("what is on the menu?")
    agent.call().answer(messages=["soup", "and much more"])
    [first] = chat.expect("send")
    assert chat.post("claim", eventId=first["id"], claimant="test") == "granted"
    chat.say("soup is fine")
    chat.post("delivered", eventId=first["id"])

    call = agent.call()
    interrupted = call.request["interrupted"]
    assert (interrupted["sent"], interrupted["cancelled"]) == (["soup"], ["and much more"])
    assert interrupted["reason"] == "message"
    call.answer(messages=["good", "anything else?"])
    chat.post("delivered", eventId=chat.expect("send", 2)[1]["id"])
    assert texts(chat.expect("send", 3)) == ["soup", "good", "anything else?"]


def test_an_error_is_retried_at_once_but_not_after_a_commit(chat, agent, stack):
    chat.say("book my private table")
    agent.call().respond(503)
    failed_at = time.monotonic()
    again = agent.call()
    assert time.monotonic() - failed_at < 30

    token = again.request["commit"]["token"]
    about = {"conversationId": chat.id, "eventId": again.request["id"]}
    assert stack.post("takeover", {"conversationId": chat.id}, token).status == 401
    assert stack.post("commit", about | {"conversationId": "another"}, token).status == 401
    assert again.commit() == "granted"
    again.respond(500)

    [failure] = chat.expect("failure")
    assert "500 Internal Server Error" in failure["error"]
    assert texts(failure["messages"]) == ["book my private table"]
    assert len(chat.outputs("turn")) == 2
    logs = eventually(lambda: "500 Internal" in (logs := "".join(stack.logs())) and logs, "the log line")
    assert not any(private in logs for private in ["private table", chat.id, token, agent.secret])


def test_a_slow_agent_delays_no_other_conversation_and_a_second_copy_does_not_reach_it(
    chat, agent, stack, bus
):
    chat.say("take your time")
    slow = agent.call()
    stack.invoke("RelayFunction", sample("turn") | {"detail": chat.expect("turn")[0]})

    other = Chat(stack, bus)
    other.say("quick")
    call = agent.call()
    assert call.request["text"] == "quick"
    call.answer(message="at once")
    other.expect("send")

    slow.answer(message="at last")
    assert texts(chat.expect("send")) == ["at last"]


def test_the_relay_takes_the_sample_events(stack, agent):
    for name in ["turn", "send"]:
        assert stack.invoke("RelayFunction", sample(name)) is None
    assert agent.calls.empty(), "the stack never made that turn"
    with pytest.raises(AssertionError, match="missing field"):
        stack.invoke("RelayFunction", sample("malformed"))


def test_the_python_example_answers_and_books(new_stack):
    port = free_port()
    new_stack.deploy(Policy=POLICY, AgentUrl=f"http://127.0.0.1:{port}", Sends="published")
    connect(new_stack, "RelayFunction")
    chat = Chat(new_stack, Subscriber(new_stack))
    with run_example(signing_secret(new_stack), port) as example:
        chat.say("book it")
        assert texts(chat.expect("send", 2)) == ["You said: book it", "It is booked."]
        assert example.side_effects() == ["booked"]


def test_an_agent_in_lambda_answers_and_its_crash_is_reported(new_stack, stack):
    with zipfile.ZipFile(code := io.BytesIO(), "w") as archive:
        archive.writestr("agent.py", LAMBDA_AGENT)
    function = aws("lambda").create_function(
        FunctionName=new_stack.name,
        Runtime="python3.13",
        Handler="agent.handler",
        Role=aws("iam").get_role(RoleName=stack.resource("CheckRole"))["Role"]["Arn"],
        Code={"ZipFile": code.getvalue()},
    )
    policy = POLICY | {"reply": {"maxAttempts": 2}}
    new_stack.deploy(Policy=policy, AgentFunctionArn=function["FunctionArn"], Sends="published")
    bus = Subscriber(new_stack)
    works, crashes = Chat(new_stack, bus), Chat(new_stack, bus)
    works.say("hello")
    crashes.say("crash in private")

    assert texts(works.expect("send", 2)) == ["HELLO", f"{new_stack.outputs['ApiUrl']}/v1/commit"]
    works.expect("handoff")
    [failure] = crashes.expect("failure")
    assert "offers made: 2" in failure["error"]
    assert "the function failed with" in failure["error"]
    assert "private" not in failure["error"]


def test_the_example_subscriber_answers_once(new_stack):
    new_stack.deploy(Policy=POLICY, ExampleAgent="true")
    connect(new_stack, "ExampleAgentFunction")
    chat = Chat(new_stack, Subscriber(new_stack))
    chat.say("hello")
    [send] = chat.expect("send")
    assert send["text"] == "You said: hello"

    chat.post("delivered", eventId=send["id"])
    for event in [sample("turn"), sample("turn") | {"detail": chat.outputs("turn")[0]}]:
        new_stack.invoke("ExampleAgentFunction", event)
    assert chat.inspect()["phase"] == "idle"
    assert chat.outputs("send") == [send]


def test_plain_http_beyond_loopback_or_two_agents_fail_the_deploy(new_stack):
    with pytest.raises(DeployFailed, match="at most one"):
        new_stack.deploy(AgentUrl=f"http://127.0.0.1:{free_port()}", ExampleAgent="true")
    with pytest.raises(DeployFailed, match="AgentUrl parameter"):
        new_stack.deploy(AgentUrl="http://agent.invalid")
