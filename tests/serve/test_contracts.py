"""Real traffic against docs/contracts, judged by validators that share no code with lull."""

import json

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import OpenAPIV31SpecValidator
from service import INGEST_TOKEN, ROOT, TOKEN, until

OPENAPI, OUTPUT, POLICY = (
    json.loads((ROOT / "docs/contracts" / name).read_text())
    for name in ["openapi.json", "output.schema.json", "policy.schema.json"]
)
WEBHOOKS = "/webhooks/{provider}"


def closed(schema):
    """The schema, also refusing fields that it does not describe. Clients are not held to that."""
    return {**schema, "unevaluatedProperties": False}


def validator(holder):
    """For the JSON content of a request body or a response."""
    if "$ref" in holder:
        holder = OPENAPI["components"]["responses"][holder["$ref"].rpartition("/")[2]]
    schema = holder["content"]["application/json"]["schema"]
    return Draft202012Validator(closed({**schema, "components": OPENAPI["components"]}))


class Traffic:
    """Talks to lull, and checks all that goes either way."""

    def __init__(self, lull):
        self.lull, self.paths, self.seen = lull, set(), set()

    def call(self, path, body=None, token=TOKEN):
        route = path.partition("?")[0]
        operation = OPENAPI["paths"][route]["get" if body is None else "post"]
        status, answer = self.lull.request(path, body, token)
        validator(operation["responses"][str(status)]).validate(answer)
        if status == 200:
            self.paths.add(route)
            if body is not None:
                validator(operation["requestBody"]).validate(body)
        return status, answer

    def post(self, kind, **fields):
        status, answer = self.call(f"/v1/{kind}", {"conversationId": "c", **fields})
        assert status == 200, answer
        self.call("/v1/conversation?id=c")
        return answer["status"]

    def next(self, kind):
        output = until(lambda: next((o for o in self.lull.outputs(kind) if o["id"] not in self.seen), None))
        self.seen.add(output["id"])
        return output["id"]


def test_the_documents_are_valid():
    OpenAPIV31SpecValidator(OPENAPI).validate()
    Draft202012Validator.check_schema(OUTPUT)
    Draft202012Validator.check_schema(POLICY)


def test_every_input_and_output_validates(serve):
    api = Traffic(serve(policy={"quietMs": "1h", "maxWaitMs": "1h", "history": {}}))
    quick = {"quietMs": 0, "reply": {"maxAttempts": 1}}
    rich = {
        "at": "2027-01-02T15:04:05Z",
        "author": {"name": "A"},
        "attachments": [{"url": "u"}],
        "metadata": 1,
    }
    api.call("/health", token="")

    api.post("takeover", takeoverTtlMs="1m", text="a human here")
    api.post("message", messageId=0, text="overheard", **rich)
    api.post("release")
    api.post("message", messageId=1, **rich)
    api.post("message", messageId=1, text="again")
    api.post("message", messageId="2", text="hi", at=1_800_000_000)
    api.post("edit", messageId="2", text="hello")
    api.post("delete", messageId="3")
    api.post("typing")
    api.post("policy", policy=quick)

    turn = api.next("turn")
    api.post("claim", eventId=turn, claimant="worker")
    api.post("message", messageId="4", text="a correction")
    assert api.post("commit", eventId=turn) == "stale"
    turn = api.next("turn")
    api.post("say", eventId=turn, messages=[{"text": "which?", "choices": [{"id": "a", "label": "A"}]}])
    api.post("delivered", eventId=api.next("send"))
    api.post("reply", eventId=turn, messages=["one", "two", "three"])
    api.post("delivered", eventId=api.next("send"))
    api.next("send")
    api.post("message", messageId="5", text="an interruption")
    api.post("fail", eventId=api.next("turn"), error="the model is down")
    api.next("failure")
    api.post("message", messageId="6", text="a human, please")
    api.post("reply", eventId=api.next("turn"), messages=["one moment"], handoff=True)
    api.post("delivered", eventId=api.next("send"), error="blocked")
    api.next("handoff")
    assert api.call("/v1/conversations?state=waiting")[1]["conversations"]
    assert api.call("/v1/history?id=c&limit=9")[1]["next"]
    assert {"message", "drop", "failure"} == {
        line["type"] for line in api.call("/v1/history?id=c")[1]["lines"]
    }

    picture = {"media": {"kind": "image", "url": "https://shop.example/a.png"}}
    api.post("send", messages=[picture], idempotencyKey="k", **{"as": "business"})
    api.post("delivered", eventId=api.next("send"))
    for bar, lift in [("opt-out", "opt-in"), ("block", "unblock")]:
        api.post(bar)
        assert api.post("send", messages=["an offer"], **{"as": "business"}) == "refused"
        api.post(lift)

    api.post("reset")
    api.post("policy", policy={"quietMs": 0, "nudge": {"after": 200, "max": 1}, "expire": {"after": "2s"}})
    api.post("message", messageId="7", text="bye")
    api.next("nudge")
    api.post("work-started", workId="search", timeoutMs=60_000)
    api.post("work-finished", workId="other")
    api.next("expire")
    api.post("forget")

    outputs = api.lull.outputs()
    in_openapi = {"$ref": "#/components/schemas/Output", "components": OPENAPI["components"]}
    for output in outputs:
        Draft202012Validator(closed(OUTPUT)).validate(output)
        Draft202012Validator(closed(in_openapi)).validate(output)
    assert api.paths == set(OPENAPI["paths"]) - {WEBHOOKS}
    assert {output["type"] for output in outputs} == {
        v["properties"]["type"]["const"] for v in OUTPUT["oneOf"]
    }
    assert {"context", "supersedes", "interrupted", "message", "parts"} <= {key for o in outputs for key in o}
    turn = api.lull.outputs("turn")[0]
    for broken in [{**turn, "type": "send"}, {**turn, "text": None}, {**turn, "session": {}}]:
        assert not Draft202012Validator(OUTPUT).is_valid(broken)


def test_webhooks_and_the_outputs_that_they_cause_validate(serve):
    channels = {"telegram": {"secretToken": "secret"}, "whatsapp": {"appSecret": "a", "verifyToken": "v"}}
    lull = serve(policy={"quietMs": 0}, LULL_CHANNELS=json.dumps(channels))
    update = (ROOT / "events/webhooks/telegram-message.json").read_bytes()
    signed = {"X-Telegram-Bot-Api-Secret-Token": "secret"}
    for method, target, body, headers, status in [
        ("post", "telegram", update, signed, 200),
        ("post", "telegram", update, {}, 401),
        ("post", "slack", update, {}, 404),
        ("get", "whatsapp?hub.mode=subscribe&hub.verify_token=v&hub.challenge=7", None, {}, 200),
        ("get", "whatsapp", None, {}, 401),
    ]:
        connection = lull.connect()
        connection.request(method.upper(), f"/webhooks/{target}", body, headers)
        response = connection.getresponse()
        assert response.status == status
        described = OPENAPI["paths"][WEBHOOKS][method]["responses"][str(status)]
        if status != 200:
            validator(described).validate(json.load(response))
        elif response.read():
            assert response.headers["Content-Type"] in described["content"]

    [turn] = until(lull.outputs)
    assert "route" in turn
    Draft202012Validator(closed(OUTPUT)).validate(turn)


def test_errors_validate_and_tokens_are_as_described(serve):
    api = Traffic(serve())
    for path, methods in OPENAPI["paths"].items():
        if path.startswith("/v1/"):
            [(method, operation)] = methods.items()
            body = {} if method == "post" else None
            assert api.call(path, body, token="")[0] == 401
            assert api.call(path, body, INGEST_TOKEN)[0] == (
                400 if {"ingest": []} in operation["security"] else 403
            )
            assert api.call(path, body)[0] == 400

    assert api.call("/v1/message", {"conversationId": "c", "messageId": 1, "text": "x" * 70_000})[0] == 413
    assert 429 in [api.call("/v1/work-started", {"conversationId": "c", "workId": n})[0] for n in range(33)]


def test_a_field_is_required_just_where_lull_requires_it(serve):
    lull = serve()
    values = {"conversationId": 7, "messages": ["x"], "policy": {}, "as": "business"}
    for path, methods in OPENAPI["paths"].items():
        if path.startswith("/v1/") and "post" in methods:
            check = validator(methods["post"]["requestBody"])
            names = {*check.schema["required"], *{"text"} & set(check.schema["properties"])}
            for left_out in [None, *names]:
                body = {name: values.get(name, "x") for name in names - {left_out}}
                assert check.is_valid(body) == (lull.request(path, body)[0] == 200), (path, body)


@pytest.mark.parametrize(
    ("policy", "valid"),
    [
        ({}, True),
        ({"quietMs": "2s", "maxWaitMs": 9000, "adaptive": True, "jitter": 0.2, "growthFactor": 1.5}, True),
        ({"nudge": {"after": "5m", "max": 2}, "expire": None, "reply": {}}, True),
        ({"quiet": 1}, False),
        ({"quietMs": -1}, False),
        ({"jitter": 2}, False),
        ({"dedupeWindow": 5001}, False),
        ({"nudge": {"max": 1}}, False),
        ({"reply": True}, False),
        ({"reply": {"maxAttempts": 0}}, False),
    ],
)
def test_the_policy_schema_and_lull_agree(serve, policy, valid):
    assert Draft202012Validator(POLICY).is_valid(policy) == valid
    assert ("listening" in serve(policy=policy).log) == valid
