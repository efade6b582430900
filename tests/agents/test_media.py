"""The files that people send, fetched through `lull serve` as an agent or its model would."""

import base64
import json
import os
from contextlib import ExitStack, closing
from http.client import HTTPConnection, IncompleteRead
from threading import Event
from urllib.parse import quote, urlsplit

import pytest
from agents import PATIENCE
from files import Page, Storage, answer, redirect
from providers import ACCOUNT, CONVERSATIONS, CREDENTIAL, SECRET, channels, sample

PICTURE = b"\x89PNG\r\n\x1a\n\xff\x00"
LIMIT = 50 * 1024 * 1024
BEARER = f"Bearer {CREDENTIAL}"
BASIC = "Basic " + base64.b64encode(f"{ACCOUNT}:{SECRET}".encode()).decode()
PATH = f"/2010-04-01/Accounts/{ACCOUNT}/Media/a.png"


@pytest.fixture
def storage():
    with Storage() as storage:
        yield storage


@pytest.fixture
def elsewhere():
    with Storage() as storage:
        storage.pages[PATH] = Page(PICTURE)
        yield storage


@pytest.fixture
def lull(serve, storage):
    return serve(channels=channels(storage.url))


def picture(provider, storage, url):
    """The webhook of a message that holds the picture at a URL."""
    if provider == "twilio":
        return sample("twilio-message") + f"&MediaUrl0={quote(url)}&MediaContentType0=image/png".encode()
    event = json.loads(sample(f"{provider}-message"))
    match provider:
        case "whatsapp":
            storage.pages["/55"] = answer({"url": url})
            [message] = event["entry"][0]["changes"][0]["value"]["messages"]
            message |= {"type": "image", "image": {"id": "55", "mime_type": "image/png"}}
        case "slack":
            event["event"]["files"] = [{"id": "F1", "mimetype": "image/png", "url_private": url}]
        case "sendblue":
            event["media_url"] = url
        case "chatwoot":
            event["attachments"] = [{"file_type": "image", "data_url": url}]
    return json.dumps(event).encode()


def hear(lull, agent, provider, body):
    """The one file of the turn that a webhook leads to."""
    assert lull.webhook(provider, body)[0] == 200
    [media] = agent.call().request["messages"][-1]["media"]
    return media


def begin(url, method="GET"):
    url = urlsplit(url)
    connection = HTTPConnection(url.netloc, timeout=PATIENCE)
    connection.request(method, f"{url.path}?{url.query}", headers={"Connection": "close"})
    return connection.getresponse()


def get(url):
    with closing(begin(url)) as response:
        return response.status, response.read()


def fault(url):
    status, body = get(url)
    return f"{status} {json.loads(body)['error']['message']}"


@pytest.mark.parametrize(
    ("provider", "credential"),
    [("whatsapp", BEARER), ("twilio", BASIC), ("slack", BEARER), ("sendblue", None), ("chatwoot", None)],
)
def test_a_picture_needs_no_credential_and_none_follows_a_redirect(
    lull, agent, storage, provider, credential
):
    storage.pages |= {PATH: redirect("/moved"), "/moved": Page(PICTURE)}
    media = hear(lull, agent, provider, picture(provider, storage, storage.url + PATH))
    assert (media["kind"], media["mime"]) == ("image", "image/png")
    assert media["url"].startswith(f"{lull.url}/media/{provider}/file.png?t=")
    assert storage.asked == [], "nothing is fetched until the link is opened"

    with closing(begin(media["url"])) as response:
        assert (response.status, response.headers["Content-Type"]) == (200, "image/png")
        assert response.read() == PICTURE
    assert storage.asked[-2:] == [(PATH, credential), ("/moved", None)]


@pytest.mark.parametrize("provider", ["whatsapp", "twilio", "slack", "sendblue", "chatwoot"])
@pytest.mark.parametrize("redirected", [False, True])
def test_another_host_is_never_asked(lull, agent, storage, elsewhere, provider, redirected):
    storage.pages[PATH] = redirect(elsewhere.url + PATH)
    url = (storage if redirected else elsewhere).url + PATH
    media = hear(lull, agent, provider, picture(provider, storage, url))
    assert fault(media["url"]).startswith(f"403 the file is at {elsewhere.url}, ")
    assert elsewhere.asked == []


def test_chatwoot_is_asked_at_its_api_url_and_may_keep_files_at_its_storage_url(
    serve, agent, storage, elsewhere
):
    lull = serve(channels={"chatwoot": channels(storage.url)["chatwoot"] | {"storageUrl": elsewhere.url}})
    path = "/rails/active_storage/blobs/redirect/signed/my%20flat.png"
    storage.pages[path] = redirect(elsewhere.url + PATH)
    media = hear(lull, agent, "chatwoot", picture("chatwoot", storage, f"https://desk.example{path}"))
    assert (media["filename"], get(media["url"])) == ("my flat.png", (200, PICTURE))


def test_a_link_outlasts_a_restart_and_ends_at_forget(serve, lull, agent, storage):
    link = hear(lull, agent, "telegram", storage.telegram(Page(PICTURE)))["url"].removeprefix(lull.url)
    lull.kill()
    lull = serve(channels=channels(storage.url))
    assert get(lull.url + link) == (200, PICTURE)
    lull.post("forget", conversationId=CONVERSATIONS["telegram"])
    assert fault(lull.url + link) == "410 this link has expired"


def test_links_are_under_the_public_url_when_polling_too(serve, api, agent, storage):
    telegram = {"botToken": f"77:{CREDENTIAL}", "poll": True, "apiUrl": api.url}
    serve("--public-url", "https://lull.example/bot/", channels={"telegram": telegram})
    update = json.loads(storage.telegram(Page(), file_name="Lease.PDF"))
    api.poll().respond(200, {"ok": True, "result": [update]})
    turn = agent.call().request
    assert turn["text"] == "[file: Lease.PDF]"
    assert turn["messages"][0]["media"][0]["url"].startswith(
        "https://lull.example/bot/media/telegram/file.pdf?"
    )


@pytest.mark.parametrize("mime", ["text/html", "image/svg+xml", "application/xhtml+xml", "text/xml"])
def test_nothing_is_served_as_a_page(lull, agent, storage, mime):
    page = Page(b"<script>alert(1)</script>", {"Content-Type": mime, "Content-Disposition": "inline"})
    media = hear(lull, agent, "telegram", storage.telegram(page, mime_type=mime, file_name="a.html"))
    assert (media["kind"], media["mime"]) == ("file", mime)
    with closing(begin(media["url"])) as response:
        assert response.read() == page.body
        assert response.headers["Content-Type"] == "application/octet-stream"
        assert response.headers["Content-Disposition"] == 'attachment; filename="file.bin"'
        assert response.headers["X-Content-Type-Options"] == "nosniff"
        assert "sandbox" in response.headers["Content-Security-Policy"]
        assert response.headers["Cache-Control"] == "no-store"
    assert get(media["url"].replace("file.bin", "file.html"))[0] == 404


def test_slacks_login_page_is_an_error(lull, agent, storage):
    storage.pages[PATH] = Page(b"<!DOCTYPE html>", {"Content-Type": "text/html; charset=utf-8"})
    body = picture("slack", storage, storage.url + PATH).replace(b"image/png", b"text/html")
    error = fault(hear(lull, agent, "slack", body)["url"])
    assert error.startswith("502")
    assert "files:read" in error


def test_a_slack_file_from_another_organization_is_looked_up(lull, agent, storage):
    url = hear(lull, agent, "slack", picture("slack", storage, None))["url"]
    storage.pages[PATH] = Page(PICTURE)
    for found, status in [({"is_external": True}, 502), ({}, 200)]:
        storage.pages["/files.info?file=F1"] = answer({"file": {"url_private": storage.url + PATH, **found}})
        assert get(url)[0] == status
    assert storage.asked == [("/files.info?file=F1", BEARER)] * 2 + [(PATH, BEARER)]


def test_a_refusal_is_passed_on_without_the_token(lull, agent, storage):
    url = hear(lull, agent, "telegram", storage.telegram(Page(status=404)))["url"]
    assert fault(url) == "502 the provider did not give the file: it answered 404 Not Found"
    lookup, download = storage.pages
    storage.pages[download] = redirect(download)
    assert fault(url).endswith("it redirected more than 4 times")
    storage.pages[download] = Page(headers={"Content-Length": "none"})
    assert CREDENTIAL not in fault(url)
    storage.pages[lookup] = answer({"ok": False, "description": f"file is too big for 77:{CREDENTIAL}"}, 400)
    assert fault(url).endswith("file is too big for 77:[redacted]")
    log = lull.log()
    assert "too big" in log
    assert CREDENTIAL not in log


def test_a_file_at_the_limit_is_whole_and_one_past_it_is_never_taken_for_whole(lull, agent, storage):
    page = Page(os.urandom(1024) * (LIMIT // 1024))
    url = hear(lull, agent, "telegram", storage.telegram(page))["url"]
    assert get(url) == (200, page.body)
    page.body += b"!"
    assert fault(url) == "413 the file is larger than 50 MiB"
    page.sized = False
    with pytest.raises((IncompleteRead, ConnectionError)):
        get(url)


def test_files_stream_and_only_so_many_at_once(lull, agent, storage):
    gate = Event()
    url = hear(lull, agent, "telegram", storage.telegram(Page(PICTURE, gate=gate)))["url"]
    with ExitStack() as open_files:
        open_files.callback(gate.set)
        begun = [open_files.enter_context(closing(begin(url))) for _ in range(32)]
        assert fault(url).startswith("429 too many files")
        gate.set()
        assert {response.read() for response in begun} == {PICTURE}
    assert get(url) == (200, PICTURE)
