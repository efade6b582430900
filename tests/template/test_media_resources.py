"""The resources that serve people's files."""

import json

from test_template import RESOURCES, arn, listed, properties, statements


def test_a_stack_without_channels_has_none_of_them():
    for name, resource in RESOURCES.items():
        assert (resource.get("Condition") == "HasChannels") >= ("Media" in name + json.dumps(resource)), name


def test_the_bucket_is_private_and_keeps_nothing():
    bucket = properties("MediaBucket")
    assert list(bucket["PublicAccessBlockConfiguration"].values()) == [True] * 4
    assert bucket["LifecycleConfiguration"]["Rules"] == [{"Status": "Enabled", "ExpirationInDays": 1}]
    assert "VersioningConfiguration" not in bucket, "a deleted copy would stay"


def test_a_copy_is_deleted_soon_but_not_before_its_url_has_expired():
    function, queue = properties("MediaFunction"), properties("MediaQueue")
    assert function["Events"]["Expired"]["Properties"]["Queue"] == arn("MediaQueue")
    assert function["Timeout"] + 60 <= queue["DelaySeconds"] <= 120
    assert queue["VisibilityTimeout"] >= 6 * function["Timeout"]


def test_the_function_can_change_no_conversation_and_list_no_copies():
    assert properties("MediaRole")["ManagedPolicyArns"] == [{"Ref": "LogAccess"}]
    actions = {action for grant in statements(properties("MediaRole")) for action in listed(grant["Action"])}
    assert {action for action in actions if action.startswith(("dynamodb", "s3", "events"))} == {
        "dynamodb:GetItem",
        "s3:PutObject",
        "s3:GetObject",
        "s3:DeleteObject",
    }


def test_this_api_alone_may_call_the_function():
    assert properties("MediaPermission") == properties("ApiPermission") | {
        "FunctionName": {"Ref": "MediaFunction"}
    }


def test_the_function_adds_nothing_to_the_build():
    assert RESOURCES["MediaFunction"]["Metadata"] == RESOURCES["RelayFunction"]["Metadata"]
