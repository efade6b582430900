"""Webhooks go in through the gateway, and turns come out on the bus."""

import time
from concurrent.futures import ThreadPoolExecutor

from harness import Chat, Subscriber, eventually


def texts(turn):
    return [message["text"] for message in turn["messages"]]


def test_a_burst_with_a_redelivery_is_one_turn(stack, chat):
    agent = Subscriber(stack, stack.outputs["TurnPattern"])
    fragments = ["hi", "I need to move", "my booking", "to Friday"]

    statuses = [chat.say(text, f"m{n}") for n, text in enumerate(fragments)]
    assert statuses == ["buffered"] * 4
    assert chat.say("my booking", "m2") == "duplicate"

    # Another test's conversation may have its turn meanwhile.
    eventually(lambda: agent.outputs(chat.id), "a turn")
    [event] = [event for event in agent.events() if event["detail"]["conversationId"] == chat.id]
    turn = event["detail"]
    assert (event["source"], event["detail-type"]) == ("lull", "turn")
    assert (turn["conversationId"], turn["reason"], turn["isNewSession"]) == (chat.id, "quiet", True)
    assert texts(turn) == fragments
    assert turn["text"] == "\n---\n".join(fragments)
    assert turn["at"] >= turn["messages"][-1]["receivedAt"] + 3000

    # A second turn closes the books: any repeat of the first would come before it.
    assert chat.say("hi", "m0") == "duplicate"
    chat.say("thanks")
    assert [texts(turn) for turn in chat.expect("turn", 2)] == [fragments, ["thanks"]]
    assert {drop["messageId"] for drop in chat.outputs("drop")} == {"m0", "m2"}


def test_typing_holds_a_turn_open(chat):
    chat.say("one moment")
    for _ in range(4):
        time.sleep(1)
        last_typed = time.time() * 1000
        chat.post("typing")

    [turn] = chat.expect("turn")
    assert turn["at"] >= last_typed + 3000 - 1


def test_the_cap_fires_while_messages_keep_coming(chat):
    chat.post("policy", policy={"quietMs": "3s", "maxWaitMs": "4s"})

    def talk():
        chat.say("and another thing")
        time.sleep(0.5)
        return chat.outputs("turn")

    turn = eventually(talk, "the cap")[0]
    assert turn["reason"] == "maxWait"
    assert turn["at"] >= turn["messages"][0]["receivedAt"] + 4000


def test_a_takeover_silences_until_its_release(chat):
    chat.say("get me a person", "before")
    chat.post("takeover")
    assert chat.say("hello?", "during") == "paused"
    time.sleep(4.5)
    assert chat.outputs("turn") == []
    assert {drop["messageId"] for drop in chat.expect("drop", 2)} == {"before", "during"}

    chat.post("release")
    chat.say("back to the bot")
    [turn] = chat.expect("turn")
    assert texts(turn) == ["back to the bot"]


def test_32_concurrent_messages_are_all_accepted_and_each_comes_out_once(chat):
    ids = [f"m{n:02}" for n in range(32)]
    with ThreadPoolExecutor(32) as senders:
        statuses = list(senders.map(lambda message_id: chat.say("hi", message_id), ids))
    assert statuses == ["buffered"] * 32

    def delivered():
        return sorted(message["id"] for turn in chat.outputs("turn") for message in turn["messages"])

    eventually(lambda: len(delivered()) >= 32, "every message")
    assert delivered() == ids


def test_any_id_and_the_longest_text_come_through_intact(stack, bus):
    chat = Chat(stack, bus, "+1 555 0100/#é😀\uffff<aws.scheduler.execution-id>")
    text = '"\\\x01😀' * 9000
    chat.say(text)

    [turn] = chat.expect("turn")
    assert texts(turn) == [text]
