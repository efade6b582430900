"""A deployed stack, seen from outside."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from botocore.exceptions import ClientError

from .aws import ENDPOINT, Json, aws

ROOT = Path(__file__).parents[3]


class DeployFailed(Exception):
    """Holds the reasons that CloudFormation gave, and what SAM printed."""


@dataclass
class Response:
    status: int
    body: bytes
    headers: Message

    @property
    def json(self) -> Any:
        return json.loads(self.body)


class Stack:
    def __init__(self, name: str, project: Path = ROOT) -> None:
        self.name = name
        self.project = project
        self.outputs: dict[str, str] = {}

    def deploy(self, template: Path | None = None, /, **parameters: str | Json) -> "Stack":
        """Creates or updates the stack from a template, by default the one that `sam build` left."""
        source = ["--template-file", str(template), "--config-file", str(self.project / "samconfig.toml")]
        values = {k: v if isinstance(v, str) else json.dumps(v) for k, v in parameters.items()}
        with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
            json.dump(values, file)
            file.flush()
            overrides = ["--parameter-overrides", f"file://{file.name}"]
            self.sam_deploy(*(source if template else []), *(overrides if values else []))
        return self

    def sam_deploy(self, *arguments: str) -> None:
        sam = subprocess.run(
            [
                "sam",
                "deploy",
                "--stack-name",
                self.name,
                "--no-confirm-changeset",
                "--no-progressbar",
                *arguments,
            ],
            cwd=self.project,
            env=os.environ | {"SAM_CLI_POLL_DELAY": "0.2"},
            capture_output=True,
            text=True,
            check=False,
        )
        if sam.returncode:
            events = []
            with suppress(ClientError):  # Parameters that break a rule make no stack.
                events = aws("cloudformation").describe_stack_events(StackName=self.name)["StackEvents"]
            reasons = [e.get("ResourceStatusReason", "") for e in events if "FAILED" in e["ResourceStatus"]]
            raise DeployFailed("\n".join([*reasons, sam.stderr[-1000:]]))
        [described] = aws("cloudformation").describe_stacks(StackName=self.name)["Stacks"]
        self.outputs = {output["OutputKey"]: output["OutputValue"] for output in described["Outputs"]}

    def delete(self) -> None:
        aws("cloudformation").delete_stack(StackName=self.name)
        deleted = aws("cloudformation").get_waiter("stack_delete_complete")
        deleted.wait(StackName=self.name, WaiterConfig={"Delay": 1})

    def resource(self, logical_id: str) -> str:
        """The name or id that a resource of the template was given."""
        found = aws("cloudformation").describe_stack_resource(
            StackName=self.name, LogicalResourceId=logical_id
        )
        return str(found["StackResourceDetail"]["PhysicalResourceId"])

    def token(self, kind: str) -> str:
        """The `Ingest` or the `Control` token."""
        secret = aws("secretsmanager").get_secret_value(SecretId=self.outputs[f"{kind}TokenArn"])
        return str(secret["SecretString"])

    def request(
        self, method: str, path: str, body: bytes | None = None, headers: dict[str, str] | None = None
    ) -> Response:
        """Sends a request through the API Gateway."""
        host = urlsplit(self.outputs["ApiUrl"]).netloc
        with closing(HTTPConnection(urlsplit(ENDPOINT).netloc, timeout=60)) as connection:
            connection.request(method, path, body, {"Host": host} | (headers or {}))
            response = connection.getresponse()
            return Response(response.status, response.read(), response.headers)

    def post(self, kind: str, body: Json, token: str | None) -> Response:
        headers = {"Content-Type": "application/json"}
        if token is not None:
            headers["Authorization"] = f"Bearer {token}"
        return self.request("POST", f"/v1/{kind}", json.dumps(body).encode(), headers)

    def invoke(self, function: str, event: Json) -> Any:
        """Calls a function directly, and returns its answer."""
        result = aws("lambda").invoke(FunctionName=self.resource(function), Payload=json.dumps(event))
        answer = json.load(result["Payload"])
        if "FunctionError" in result:
            raise AssertionError(f"{function} failed: {answer}")
        return answer

    def item(self, conversation_id: str) -> Json | None:
        """What the table holds for a conversation."""
        found = aws("dynamodb").get_item(
            TableName=self.outputs["TableName"], Key={"id": {"S": conversation_id}}
        )
        item: Json | None = found.get("Item")
        return item

    def logs(self) -> list[str]:
        pages = aws("logs").get_paginator("filter_log_events").paginate(logGroupName=self.outputs["LogGroup"])
        return [event["message"] for page in pages for event in page["events"]]

    @contextmanager
    def refusing(self, action: str, *roles: str) -> Iterator[None]:
        """Makes AWS refuse an action, such as `sqs:SendMessage`, to the template's roles."""
        deny = {"Version": "2012-10-17", "Statement": [{"Effect": "Deny", "Action": action, "Resource": "*"}]}
        names = [self.resource(role) for role in roles]
        for name in names:
            aws("iam").put_role_policy(RoleName=name, PolicyName="outage", PolicyDocument=json.dumps(deny))
        try:
            yield
        finally:
            for name in names:
                aws("iam").delete_role_policy(RoleName=name, PolicyName="outage")
