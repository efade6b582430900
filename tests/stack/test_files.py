"""People's files, through API Gateway and, when they are large, through the bucket."""

import json
import os
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest
from files import Page, Storage
from harness import Chat, Stack, Subscriber, aws, eventually
from providers import CREDENTIAL, channels, sign

LARGE = os.urandom(1024) * 7 * 1024


@pytest.fixture(scope="module")
def storage():
    with Storage() as storage:
        yield storage


@pytest.fixture(scope="module")
def stack(storage):
    settings = json.dumps({"telegram": channels(storage.url)["telegram"]})
    secret = aws("secretsmanager").create_secret(Name="lull-media", SecretString=settings)["ARN"]
    stack = Stack("lull-media").deploy(Policy={"quietMs": "1s"}, ChannelsSecretArn=secret)
    yield stack
    stack.delete()


@pytest.fixture(scope="module")
def bus(stack):
    return Subscriber(stack)


@pytest.fixture
def hear(stack, bus, storage):
    """Has a new person send a file. Gives their chat, and the path of its link."""

    def hear(page, mime):
        number = len(storage.pages) + 1
        update = storage.telegram(page, f"f{number}", number, mime_type=mime)
        assert stack.request("POST", "/webhooks/telegram", update, sign("telegram", update)).status == 200
        chat = Chat(stack, bus, f"telegram:77:{number}")
        [media] = chat.expect("turn")[0]["messages"][0]["media"]
        assert media["url"].startswith(stack.outputs["ApiUrl"])
        return chat, media["url"].removeprefix(stack.outputs["ApiUrl"])

    return hear


def copies(stack):
    listing = aws("s3").list_objects_v2(Bucket=stack.resource("MediaBucket"))
    return {each["Key"] for each in listing.get("Contents", [])}


def test_a_small_file_comes_with_no_copy_until_forget(stack, hear):
    before = copies(stack)
    chat, link = hear(Page(b"\xff\xd8\xff\x00"), "image/jpeg")
    response = stack.request("GET", link)
    assert (response.status, response.body) == (200, b"\xff\xd8\xff\x00")
    assert response.headers["content-type"] == "image/jpeg"
    assert copies(stack) <= before
    assert stack.request("GET", link.replace("t=", "t=AAAA")).status == 404
    chat.post("forget")
    assert stack.request("GET", link).status == 410


@pytest.mark.parametrize("sized", [True, False])
def test_a_file_past_lambdas_limit_comes_from_a_copy(stack, hear, sized):
    _, link = hear(Page(LARGE, {"Content-Type": "image/svg+xml"}, sized=sized), "image/svg+xml")
    response = stack.request("GET", link)
    assert response.status == 307, response.body
    location = response.headers["location"]
    assert urlsplit(location).hostname == "127.0.0.1"
    assert "X-Amz-Expires=60&" in location
    with urlopen(location) as copy:
        assert copy.read() == LARGE
        assert copy.headers["Content-Type"] == "application/octet-stream"
        assert copy.headers["Content-Disposition"].startswith("attachment")
    assert not any(private in line for line in stack.logs() for private in [CREDENTIAL, "X-Amz", link])


def test_a_copy_is_deleted_when_its_time_is_up(stack, hear):
    aws("sqs").set_queue_attributes(QueueUrl=stack.resource("MediaQueue"), Attributes={"DelaySeconds": "5"})
    _, link = hear(Page(LARGE), "video/mp4")
    key = urlsplit(stack.request("GET", link).headers["location"]).path.split("/")[-1]
    eventually(lambda: key not in copies(stack), "the copy to go")
