"""Nodes run as separate processes, in the private loopback domain that the test process is in."""

import uuid
from contextlib import ExitStack

import pytest


@pytest.fixture
def namespace():
    """A killed node looks alive to DDS for 20 s, so no two tests share names."""
    return f"/test_{uuid.uuid4().hex[:8]}"


@pytest.fixture
def probe():
    from perception.ros.probe import Probe

    with Probe() as probe:
        yield probe


@pytest.fixture
def start(probe):
    """Start a list of NodeSpecs. They are stopped after the test."""
    from perception.environment.ros import ros_environment
    from perception.graphs.processes import RunningGraph

    with ExitStack() as running:
        yield lambda specs: running.enter_context(RunningGraph(specs, ros_environment(isolated=True)))


@pytest.fixture
def reported(probe, namespace):
    """Wait until a node's diagnostics hold some words, and return them."""

    def wait(node, words):
        def status():
            found = probe.health.get(f"{namespace}/{node}")
            return found if found and words in found.message else None

        return probe.wait_for(status, f"{node} to report {words!r}", 120)

    return wait


@pytest.fixture
def call(probe):
    def request(kind, name, **fields):
        client = probe.node.create_client(kind, name)
        probe.wait_for(client.service_is_ready, name)
        return probe.result(client.call_async(kind.Request(**fields)), name)

    return request
