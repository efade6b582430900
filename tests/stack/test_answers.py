"""A person gets their answer through a provider, whatever fails on the way and whatever is said."""

import json
import time

import pytest
from harness import Stack, Subscriber, aws, eventually
from providers import channels
from test_agents import signing_secret
from whatsapp import Person


@pytest.fixture(scope="module")
def stack(api, agent):
    settings = json.dumps({"whatsapp": channels(api.url)["whatsapp"]})
    secret = aws("secretsmanager").create_secret(Name="lull-answers", SecretString=settings)["ARN"]
    stack = Stack("lull-answers")
    stack.deploy(Policy={"quietMs": "1s"}, AgentUrl=agent.url, ChannelsSecretArn=secret)
    agent.secret = signing_secret(stack)
    yield stack
    stack.delete()


@pytest.fixture(scope="module")
def bus(stack):
    return Subscriber(stack)


@pytest.fixture
def person(stack, bus, agent, api):
    yield (person := Person(stack, bus))
    eventually(lambda: person.chat.inspect()["phase"] == "idle", "the exchange to end")
    assert person.chat.outputs("failure") == []
    assert agent.calls.empty()
    assert api.sends.empty()


def counted(stack, person, metric):
    """The sum of a metric over the lines that name a person's conversation."""
    reference = person.chat.inspect()["logReference"]
    return sum(json.loads(line).get(metric, 0) for line in stack.logs() if reference in line)


def test_an_outage_of_the_agent_is_outlasted_and_only_its_repeats_count_for_the_alarm(
    stack, person, agent, api
):
    person.write("are you open?")
    agent.call().respond(503)
    agent.call().respond(503)
    eventually(lambda: counted(stack, person, "AgentFaults") == 2, "the faults to be counted")
    assert counted(stack, person, "RepeatedAgentFaults") == 0

    agent.call().respond(503)
    eventually(lambda: counted(stack, person, "RepeatedAgentFaults") == 1, "the third to be counted")
    call = agent.call()
    assert call.request["text"] == "are you open?"
    call.answer(message="until six")
    assert person.receive(api.send()).text == "until six"


def test_a_rate_limit_delays_a_reply_and_keeps_its_order(person, agent, api):
    person.write("what is on the menu?")
    agent.call().answer(messages=["soup", "and bread"])
    (limited := api.send()).respond(429, {}, {"Retry-After": "2"})
    again = person.receive(api.send())
    assert again.at - limited.at >= 2
    api.send().respond(400, {"error": {"code": 130429}})
    assert [again.text, person.receive(api.send()).text] == ["soup", "and bread"]


def test_a_turn_outlives_the_relay_that_had_it(stack, person, agent, api):
    def limit_relay(seconds):
        relay = stack.resource("RelayFunction")
        aws("lambda").update_function_configuration(FunctionName=relay, Timeout=seconds)

    person.chat.post("policy", policy={"reply": {"timeoutMs": "10s"}})
    limit_relay(3)
    try:
        person.write("anyone there?")
        first = agent.call()
        time.sleep(6)
    finally:
        limit_relay(900)
    first.answer(message="to a relay that is gone")

    second = agent.call()
    assert (second.request["text"], second.request["supersedes"]) == ("anyone there?", first.request["id"])
    second.answer(message="yes")
    assert person.receive(api.send()).text == "yes"


def test_a_reminder_to_a_stranger_a_button_and_an_interim_part(person, agent, api):
    template = {"name": "reminder", "language": "en_US", "variables": ["Friday"]}
    choices = [{"id": "keep", "label": "Keep it"}, {"id": "move", "label": "Move it"}]
    reminder = {"as": "business", "idempotencyKey": "visit-1"}
    reminder["messages"] = [{"template": template}, {"text": "Does Friday still suit?", "choices": choices}]
    assert [person.chat.post("send", **reminder) for _ in range(2)] == ["accepted", "duplicate"]
    assert person.receive(api.send()).fields["template"]["name"] == "reminder"
    _, move = person.receive(api.send()).fields["interactive"]["action"]["buttons"]

    person.press(move)
    call = agent.call()
    assert [message["choice"] for message in call.request["messages"]] == [choices[1]]
    assert [line["role"] for line in call.request["context"]] == ["business", "business"]

    say = {"conversationId": person.chat.id, "eventId": call.request["id"], "messages": ["Let me look."]}
    assert person.stack.post("say", say, call.request["commit"]["token"]).json["status"] == "accepted"
    assert person.receive(api.send()).text == "Let me look."
    call.answer(message="Monday is free.")
    assert person.receive(api.send()).text == "Monday is free."


def test_an_opt_out_stops_reminders_outlasts_forget_and_never_expires(stack, person, api):
    def remind():
        return person.chat.post("send", messages=["Your visit is tomorrow."], **{"as": "business"})

    person.chat.post("takeover")  # So that no turn comes of the words.
    person.write("STOP")
    assert remind() == "refused"
    person.chat.post("forget")
    assert remind() == "refused"
    assert "ttl" not in stack.item(person.chat.id)

    person.chat.post("opt-in")
    assert remind() == "accepted"
    assert person.receive(api.send()).text == "Your visit is tomorrow."
