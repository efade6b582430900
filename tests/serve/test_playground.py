"""The playground in headless Chromium, which `tests/run serve` finds and names in CHROMIUM."""

import itertools
import json
import os
import queue
import re
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright
from service import INGEST_TOKEN, TOKEN, until

LINK = "Try it in a browser: "
OFFLINE = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update"
AT_ONCE = {"quietMs": 0, "reply": {}}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = os.environ["CHROMIUM"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE.split())


@pytest.fixture
def window(browser):
    """Tabs that share their connections. A script's error or a breach of the page's policy fails the test."""
    window, faults = browser.new_context(reduced_motion="reduce"), []
    window.on("weberror", lambda fault: faults.append(fault.error))
    window.on("console", lambda line: line.text.startswith("Failed to load") or faults.append(line.text))
    yield window
    window.close()
    assert faults == []


@pytest.fixture
def lull(serve):
    return serve(LULL_TOKEN="")


@pytest.fixture
def page(window, lull):
    return visit(window, lull)


@pytest.fixture
def agent():
    """Each call takes its status and body from `agent.answers`, and waits for them if it must."""

    class Agent(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            server.calls += 1
            status, body = server.answers.get()
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Agent) as server:
        server.answers, server.calls, server.url = queue.Queue(), 0, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


def visit(window, lull, token=""):
    page = window.new_page()
    page.goto(lull.printed(LINK) + token)
    expect(page.locator("#state")).to_have_text("Waiting for a first message")
    return page


def port(lull):
    return ["--port", lull.printed("listening on ").rpartition(":")[2]]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def say(page, text, field="Message"):
    page.get_by_label(field, exact=True).fill(text)
    page.keyboard.press("Enter")


def apply(page, policy):
    page.locator("#settings details").evaluate("details => details.open = true")
    text = json.dumps(policy, separators=(",", ":"))
    page.get_by_label("Policy as JSON").fill(text)
    with page.expect_response(lambda response: text.strip("{}") in (response.request.post_data or "")):
        press(page, "Apply")


def in_force(page):
    return (
        page.wait_for_event("request", lambda ask: "/v1/conversation" in ask.url).response().json()["policy"]
    )


def think(page, seconds):
    """Beyond the slider's range too: no time at all, or longer than a test."""
    page.get_by_label("It thinks for").evaluate("(slider, s) => slider.min = slider.max = s", seconds)


def test_the_printed_link_opens_and_its_token_is_in_no_request_line(window, lull):
    page, link, urls = window.new_page(), lull.printed(LINK), []
    page.on("request", lambda request: urls.append(request.url.partition("#")[0]))
    headers = page.goto(link).headers
    expect(page.get_by_label("Message", exact=True)).to_be_focused()
    address, token = link.split("#")
    assert page.url == address
    assert all(url.startswith(address.removesuffix("playground")) and token not in url for url in urls)
    assert headers["content-security-policy"].startswith("default-src 'none'")
    assert "unsafe" not in headers["content-security-policy"]
    page.reload()
    expect(page.locator("#main")).to_be_visible()


def test_a_token_that_the_user_set_is_asked_for_and_never_printed(window, serve):
    page, lull = window.new_page(), serve()
    assert TOKEN not in lull.log
    page.goto(lull.printed("listening on "))
    expect(page.get_by_text("LULL_TOKEN")).to_be_visible()
    for token in ["wrong", INGEST_TOKEN]:
        say(page, token, "Control token")
        expect(page.locator("#problem")).to_contain_text("not this service's control token")
    say(page, TOKEN, "Control token")
    expect(page.locator("#main")).to_be_visible()


def test_only_the_control_token_can_read_events_and_only_of_one_playground_conversation(serve):
    lull, path = serve(policy={"quietMs": 0}), "/playground/events?id="
    assert lull.request(path + "playground:a", token="")[0] == 401
    assert lull.request(path + "playground:a", token=INGEST_TOKEN)[0] == 403
    assert lull.request(path + "customer")[0] == 400

    for conversation in ["customer", "playground:b", "playground:a"]:
        lull.say(conversation, "hi")
    until(lambda: len(lull.outputs()) == 3)
    _, news = lull.request(path + "playground:a")
    assert [event["output"]["conversationId"] for event in news["events"]] == ["playground:a"]
    assert lull.request(f"{path}playground:a&from={news['next']}")[1]["events"] == []
    lull.request("/v1/forget", {"conversationId": "playground:a"})
    assert lull.request(path + "playground:a")[1]["events"] == []


def test_a_burst_by_keyboard_is_held_and_closes_as_one_turn(page, lull):
    think(page, 0)
    apply(page, {"quietMs": "1m", "maxWaitMs": "5m", "reply": {}})
    page.get_by_label("Message", exact=True).focus()
    page.keyboard.type("hi\nabout the flat\n")
    expect(page.locator("#state")).to_contain_text("Holding 2 messages")
    expect(page.locator("#countdown")).to_contain_text("turn in")
    for key in ["Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator(".output.drop")).to_contain_text("it had arrived before")

    page.get_by_label("Parts in each answer").fill("2")
    apply(page, AT_ONCE)
    expect(page.locator(".bubble.agent")).to_contain_text(["your 2 messages", "second part"])
    until(lambda: len(lull.outputs()) == 4)
    assert [json.loads(text) for text in page.locator(".output pre").all_text_contents()] == lull.outputs()
    assert lull.outputs("turn")[0]["text"] == "hi\n---\nabout the flat"


def test_seven_tabs_play_a_scene_each_and_each_shows_what_it_says(window, lull):
    outputs = {
        "A nudge and an expiry": "turn send nudge send expire",
        "A takeover": "send drop send turn send",
        "An interrupted reply": "turn send turn send",
        "A restarted turn": "turn turn send",
        "Choices": "turn send",
        "A burst": "turn send",
        "A redelivery": "drop turn send",
    }
    pages = {}
    for scene in outputs:  # The longest first, to play while the others open.
        page = pages[scene] = visit(window, lull)
        think(page, 1)
        page.get_by_label("Nudge after").fill("0")
        expect(page.locator("#policy-json")).to_have_value(re.compile('"nudge": null'))
        press(page, scene)
    for scene, page in reversed(pages.items()):
        expect(page.locator(".output b")).to_have_text(outputs[scene].split())
        expect(page.locator("#notices")).to_have_text("")
    silence, takeover, interrupted, restarted, choices, burst, redelivery = pages.values()

    expect(silence.locator("#chat")).to_contain_text("Are you still there?")
    context = ["operator: Hello", "person: can i bring my dog?", "operator: Of course."]
    expect(takeover.locator(".turn .aside")).to_contain_text(context)
    cancelled = ["The rent is", "It is free"]
    expect(interrupted.locator(".bubble.agent ~ .cancelled:has(~ .person) s")).to_contain_text(cancelled)
    expect(interrupted.locator(".turn .aside")).to_contain_text(["sent: It has two rooms.", *cancelled])
    expect(restarted.locator(".bubble.withheld")).to_have_text(
        "Friday it is.withheld: the person wrote again"
    )
    expect(restarted.locator(".output.turn small").last).to_contain_text("restarted")
    press(choices, "Saturday")
    expect(choices.locator(".turn .aside")).to_have_text("choice: sat")
    expect(burst.locator("#chat")).to_contain_text("your 4 messages")
    expect(redelivery.locator("#chat")).to_contain_text("redelivered, and dropped")


@pytest.mark.parametrize(("store", "words"), [("new.db", "no longer has"), ("lull.db", "kept")])
def test_the_page_says_that_lull_is_away_and_goes_on_when_it_is_back(window, serve, store, words):
    lull = serve()
    page = visit(window, lull, "#" + TOKEN)
    think(page, 0)
    apply(page, AT_ONCE)
    assert lull.end(signal.SIGTERM) == 0
    expect(page.locator("#away")).to_contain_text("lull is not answering")
    say(page, "hi")
    expect(page.locator("#away")).to_be_visible()

    serve("--db", store, *port(lull))
    expect(page.locator(".note")).to_have_text(f"lull has restarted, and {words} this conversation.")
    expect(page.locator("#away")).to_be_hidden()
    page.keyboard.press("Enter")
    expect(page.locator(".bubble")).to_have_text(["hi", "Here is one answer to that."])


def test_a_hung_server_is_announced_until_it_answers(page, lull):
    lull.process.send_signal(signal.SIGSTOP)
    expect(page.locator("#away")).to_contain_text("lull is not answering")
    lull.process.send_signal(signal.SIGCONT)
    expect(page.locator("#away")).to_be_hidden()


def test_after_a_restart_with_a_generated_token_the_page_asks_for_the_new_link(page, lull, serve):
    lull.end()
    again = serve(*port(lull), LULL_TOKEN="")
    expect(page.get_by_text("lull makes a new token each time it starts")).to_be_visible()
    expect(page.get_by_text("LULL_TOKEN")).to_be_hidden()
    say(page, again.printed(LINK), "Control token")
    expect(page.locator("#state")).to_have_text("Waiting for a first message")


def test_a_policy_without_replies_is_said_to_be_so(page):
    think(page, 0)
    apply(page, {"quietMs": 0})
    say(page, "hi")
    expect(page.locator(".note")).to_contain_text("Replies are off")
    apply(page, AT_ONCE)
    say(page, "and now?")
    expect(page.locator(".bubble")).to_have_text(["hi", "and now?", "Here is one answer to that."])


def test_the_next_timer_is_named_and_so_is_the_reason_for_no_nudge(page):
    think(page, 0)
    apply(page, {**AT_ONCE, "nudge": {"after": "5m", "max": 1}, "expire": {"after": "10m"}})
    say(page, "hi")
    expect(page.locator("#countdown")).to_contain_text("nudge due in")
    expect(page.locator("#why")).to_be_hidden()
    apply(page, {**AT_ONCE, "nudge": {"after": "10m", "max": 1}, "expire": {"after": "5m"}})
    expect(page.locator("#countdown")).to_contain_text("session ends in")
    expect(page.locator("#why")).to_have_text("No nudge: the session ends first.")

    # It falls due while the agent thinks, and its next chance is after the session's end.
    think(page, 1)
    nudge = {"after": 1, "interval": "10m", "max": 1}
    press(page, "Start over")
    apply(page, {**AT_ONCE, "nudge": nudge, "expire": {"after": "5m"}})
    say(page, "hi")
    expect(page.locator("#why")).to_contain_text("while lull was still busy")
    apply(page, {**AT_ONCE, "nudge": nudge, "expire": {"after": 2}})
    expect(page.locator(".output.expire")).to_contain_text("No nudge: it fell due")


def test_a_takeover_stops_an_answer_and_the_next_turn_has_the_humans_own_words(page):
    policy = in_force(page)
    assert policy["expire"]["after"] > policy["takeoverTtlMs"]
    think(page, 60)
    apply(page, {**AT_ONCE, "expire": {"after": 1}})
    say(page, "hi")
    expect(page.locator("#state")).to_have_text("The agent is thinking")
    press(page, "Take over")
    expect(page.locator(".bubble.withheld")).to_contain_text("withheld: a human took over")
    say(page, "This is the office.", "Message as the human")
    expect(page.locator(".bubble.human span")).to_have_text("This is the office.")
    press(page, "Release")
    expect(page.locator("#state")).to_contain_text("The session is over")
    say(page, "thanks")
    expect(page.locator(".turn .aside")).to_have_text("context, operator: This is the office.")

    apply(page, {"takeoverTtlMs": "5m"})
    press(page, "Take over")
    expect(page.locator("#countdown")).to_contain_text("bot back in")
    apply(page, {"takeoverTtlMs": 1})
    expect(page.locator("#takeover")).to_have_text("Take over")


def test_a_scenes_settings_end_with_it_and_a_sliders_stay(page):
    before = in_force(page)
    press(page, "A nudge and an expiry")
    expect(page.locator("#borrowed")).to_contain_text("quietMs")
    page.get_by_label("Longest wait").fill("20")
    expect(page.locator("#policy-json")).to_have_value(re.compile('"maxWaitMs": 20000'))
    assert in_force(page)["quietMs"] == 1000
    press(page, "Start over")
    expect(page.locator("#borrowed")).to_be_hidden()
    assert in_force(page) == {**before, "maxWaitMs": 20000}


def test_a_slider_keeps_what_was_set_as_json_and_shows_no_refused_value(page):
    apply(page, {"jitter": 0.5, "nudge": {"after": "5m", "interval": "7s"}, "expire": {"after": "1h"}})
    expect(page.get_by_label("Nudge after")).to_have_attribute("aria-valuetext", "5 min")
    page.get_by_label("Nudge after").fill("9")
    expect(page.locator("#policy-json")).to_have_value(re.compile('"after": 9000'))
    policy = in_force(page)
    assert (policy["jitter"], policy["nudge"]) == (0.5, {"after": 9000, "interval": 7000, "max": None})

    page.get_by_label("Expire after").fill("0")
    expect(page.locator("#problem")).to_contain_text("nudge.max")
    expect(page.get_by_label("Expire after")).to_have_attribute("aria-valuetext", "60 min")


def test_what_is_no_policy_is_refused_by_name(page):
    before = in_force(page)
    for policy, words in [([], "an object"), ({"quiet": 1}, "field `quiet`"), ([1000, 2000], "an object")]:
        apply(page, policy)
        expect(page.locator("#problem")).to_contain_text(words)
        assert json.loads(page.get_by_label("Policy as JSON").input_value()) == policy
    page.get_by_label("Policy as JSON").fill("{")
    press(page, "Apply")
    expect(page.locator("#problem")).to_contain_text("not valid JSON")
    assert in_force(page) == before


def test_on_a_phone_the_field_is_on_the_first_screen_and_text_stays_text(page):
    think(page, 0)
    apply(page, AT_ONCE)
    page.set_viewport_size({"width": 320, "height": 568})
    page.evaluate("scrollTo(0, 0)")
    expect(page.get_by_label("Message", exact=True)).to_be_in_viewport(ratio=1)
    text = "<img src=x onerror=alert(1)></script>&amp;" + "w" * 300
    say(page, text)
    page.locator(".output.turn summary").click()
    expect(page.locator(".bubble.person")).to_have_text(text)
    expect(page.locator(".output.turn summary span")).to_have_text(text)
    assert page.locator("img").count() == 0
    for box in ["html", "#chat", "#outputs"]:
        assert page.locator(box).evaluate("box => box.scrollWidth <= box.clientWidth")


def test_labels_on_the_timeline_do_not_overprint(page):
    think(page, 0)
    apply(page, {"quietMs": 0, "nudge": {"after": 100, "max": 3}, "expire": {"after": 1000}})
    say(page, "hi")
    expect(page.locator(".mark.expire")).to_be_attached()
    in_sight = """labels => labels
        .map(label => [label.getBoundingClientRect(), label.parentNode.getBoundingClientRect()])
        .filter(([label, clip]) => label.top < clip.bottom)
        .map(([label]) => [label.left, label.right])"""
    spans = sorted(page.locator("[data-lane=lull] i").evaluate_all(in_sight))
    assert spans
    assert all(right <= left for (_, right), (left, _) in itertools.pairwise(spans))


def test_starting_over_erases_the_conversation(page, lull):
    with page.expect_request("**/v1/message") as sent:
        say(page, "private")
    expect(page.locator(".bubble.person")).to_be_visible()
    press(page, "Start over")
    path = "/v1/conversation?id=" + sent.value.post_data_json["conversationId"]
    until(lambda: lull.request(path, token=lull.printed("LULL_TOKEN="))[1]["session"] is None)
    expect(page.locator("#state")).to_have_text("Waiting for a first message")


def test_an_attached_agents_withheld_answer_and_rich_parts_are_shown(window, serve, agent):
    policy = {"reply": {"restart": False}}
    page = visit(window, serve("--agent", agent.url, policy=policy, LULL_TOKEN=""))
    expect(page.get_by_label("It thinks for")).to_be_hidden()
    assert in_force(page)["reply"]["restart"] is False
    apply(page, {"quietMs": 0})
    say(page, "friday")
    until(lambda: agent.calls)
    say(page, "no, saturday")
    expect(page.locator(".bubble.person")).to_have_count(2)
    media = {"kind": "image", "url": agent.url + "/map.png", "filename": "<img>.png"}
    part = {"text": "<img>", "media": media, "choices": [{"id": "a", "label": "<img> a"}]}
    agent.answers.put((200, {"message": "<img> Friday."}))
    agent.answers.put((200, {"messages": [part]}))
    expect(page.locator(".bubble.withheld")).to_have_text("<img> Friday.withheld: the person wrote again")
    expect(page.locator(".bubble.agent > *")).to_have_text(["image: <img>.png", "<img>", "<img> a"])
    assert page.locator("img").count() == 0


def test_an_attached_agent_that_fails_or_is_hung_up_on_is_shown_so(window, serve, agent):
    page = visit(window, serve("--agent", agent.url, LULL_TOKEN=""))
    apply(page, {"quietMs": 0})
    say(page, "hi")
    until(lambda: agent.calls)
    agent.answers.put((500, {}))
    expect(page.locator(".note")).to_contain_text(re.compile("No answer: .*500"))
    expect(page.locator("#state")).to_contain_text(re.compile("has failed|Trying the agent again"))
    expect(page.locator(".output.turn small").nth(1)).to_contain_text("offered again")
    expect(page.locator(".bubble.withheld")).to_have_count(0)
    say(page, "hello?")
    expect(page.locator(".bubble.withheld")).to_contain_text("withheld: the person wrote again")
