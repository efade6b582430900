"""A stack that most tests share, each with a conversation of its own, and a way to deploy others."""

from uuid import uuid4

import pytest
from agents import PlayedAgent
from harness import Chat, Stack, Subscriber
from providers import Api

# Short enough to wait for, long enough that a busy machine does not split a burst.
POLICY = {"quietMs": "3s", "maxWaitMs": "1m"}


@pytest.fixture(scope="session")
def stack():
    return Stack("lull").deploy(Policy=POLICY, CreateDashboard="true")


@pytest.fixture(scope="session")
def bus(stack):
    return Subscriber(stack)


@pytest.fixture
def chat(stack, bus):
    return Chat(stack, bus)


@pytest.fixture
def new_stack():
    """A stack for one test alone, not yet deployed."""
    stack = Stack(f"lull-{uuid4().hex[:8]}")
    yield stack
    stack.delete()


@pytest.fixture(scope="module")
def agent():
    with PlayedAgent() as agent:
        yield agent


@pytest.fixture(scope="module")
def api():
    with Api() as api:
        yield api
