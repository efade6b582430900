"""What scripts/package makes, used as the manual says."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from urllib.request import Request, urlopen

import yaml
from agents import free_port
from harness import ROOT, Chat, Stack, Subscriber, aws, eventually

BURST = '["hi", "i wanted to ask", "about the flat", "the one downtown"]'


def run(*command, cwd, **variables):
    env = {"PATH": os.environ["PATH"], "HOME": str(cwd), **variables}
    return subprocess.run(command, cwd=cwd, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_the_bundle_deploys_makes_a_turn_and_is_checked_again_under_new_keys(unpack):
    bundle = unpack("lull-*-aws-*.tar.gz")
    assert str(ROOT) not in (bundle / "template.yaml").read_text()
    stack = Stack("from-bundle", bundle).deploy(Policy={"quietMs": "1s"})
    chat = Chat(stack, Subscriber(stack))
    chat.say("no Rust here")
    assert chat.expect("turn")[0]["text"] == "no Rust here"

    # As `sam deploy --guided` does after a plain one.
    stack.sam_deploy("--s3-prefix", "guided")
    events = aws("cloudformation").describe_stack_events(StackName=stack.name)["StackEvents"]
    assert ("SettingsCheck", "UPDATE_COMPLETE") in [
        (e["LogicalResourceId"], e["ResourceStatus"]) for e in events
    ]


def test_the_command_runs(unpack, tmp_path):
    assert BURST in run(unpack("lull-*-linux-*.tar.gz") / "lull", "demo", cwd=tmp_path)


def test_the_wheel_runs_with_uvx(dist, tmp_path):
    [wheel] = dist.glob("*.whl")
    uvx = ["uvx", "--offline", "--python", sys.executable, "--from", wheel]
    assert run(*uvx, "lull", "--version", cwd=tmp_path).split()[1] == wheel.name.split("-")[1]


def test_the_wheel_installs_with_pipx(dist, tmp_path):
    [wheel] = dist.glob("*.whl")
    run("pipx", "install", wheel, cwd=tmp_path, PIP_NO_INDEX="1", UV_OFFLINE="1")
    assert BURST in run(tmp_path / ".local/bin/lull", "demo", cwd=tmp_path)


def test_the_commands_of_the_compose_example_answer_and_commit(unpack, tmp_path):
    """Without Docker: both services run here, on loopback."""
    token, secret, port, agent_port = "t" * 32, "s" * 44, free_port(), free_port()
    services = yaml.safe_load((ROOT / "examples/compose.yaml").read_text())["services"]
    arguments = " ".join(services["lull"]["command"])
    for there, here in {
        "0.0.0.0": "127.0.0.1",
        "${LULL_PUBLIC_URL:-http://lull:8787}": f"http://127.0.0.1:{port}",
        "agent:8000": f"127.0.0.1:{agent_port}",
    }.items():
        assert there in arguments
        arguments = arguments.replace(there, here)
    lull = [unpack("lull-*-linux-*.tar.gz") / "lull", *arguments.split(), f"--port={port}"]
    env = {"LULL_TOKEN": token, "LULL_AGENT_SECRET": secret, "LULL_CHANNELS": ""}
    assert set(env) == set(services["lull"]["environment"])
    env |= {"AGENT_HOST": "127.0.0.1", "PORT": str(agent_port)}

    log = tmp_path / "log"
    with ExitStack() as running:
        file = running.enter_context(log.open("a"))
        for command in [sys.executable, ROOT / "examples/agent.py"], lull:
            process = subprocess.Popen(command, cwd=tmp_path, env=env, stdout=file, stderr=file)
            running.enter_context(process)
            running.callback(process.kill)
        eventually(lambda: "lull is listening" in log.read_text(), "lull to start")
        message = json.dumps({"conversationId": "demo", "messageId": "1", "text": "book it"}).encode()
        urlopen(Request(f"http://127.0.0.1:{port}/v1/message", message, {"Authorization": f"Bearer {token}"}))
        eventually(lambda: "It is booked." in log.read_text(), "the answer")
