"""Connects the official Python client to the bridge, and the bridge to server.py, with a tap on each side."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters, types

HERE = Path(__file__).parent
TAP = str(HERE.parent / "support/tap.js")
BACKEND_ERAS = ["handshake", "stateless", "both"]
PAIRINGS = [
    *product(["handshake", "stateless"], BACKEND_ERAS, ["stdio", "http"]),
    # A child that starts slowly must not be taken for one that ignores `server/discover`.
    *product(["stateless"], BACKEND_ERAS, ["slow"]),
]


@dataclass
class Pairing:
    client_era: str
    backend_era: str
    client: Client = None
    heard: list = field(default_factory=list)

    async def hear(self, message):
        self.heard.append(message)

    def notifications(self, method):
        return [message.params for message in self.heard if getattr(message, "method", None) == method]


async def approve(_context, _params):
    return types.ElicitResult(action="accept", content={"approver": "李"})


async def sample(_context, params):
    text = f"approved by {params.messages[0].content.text}"
    return types.CreateMessageResult(role="assistant", model="canned", content=types.TextContent(text=text))


async def roots(_context):
    return types.ListRootsResult(roots=[types.Root(uri="file:///plant")])


def serve(stack, command):
    """Starts a server that prints its port, and returns its origin."""
    server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    stack.callback(server.kill)
    return f"http://127.0.0.1:{server.stdout.readline().split()[1]}"


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module", params=PAIRINGS, ids=lambda names: "{}-client-{}-backend-{}".format(*names))
async def pairing(request, tmp_path_factory):
    client_era, backend_era, transport = request.param
    pairing = Pairing(client_era, backend_era)
    folder = tmp_path_factory.mktemp("pairing")
    with ExitStack() as stack:
        server = [sys.executable, str(HERE / "server.py"), backend_era]
        tap = [TAP, str(folder / "backend.wire")]
        if transport == "http":
            plant = {"url": serve(stack, ["node", *tap, serve(stack, [*server, "http"])]) + "/mcp"}
        else:
            delay = ["sh", "-c", 'sleep 3; exec "$@"', "sh"] if transport == "slow" else []
            plant = {"command": "node", "args": [*tap, *delay, *server, "stdio"]}
        config = folder / "config.json"
        config.write_text(json.dumps({"startupWaitMs": 60_000, "listTimeoutMs": 60_000, "servers": {"plant": plant}}))
        bridge = [TAP, str(folder / "client.wire"), os.environ["MCP_BRIDGE_BINARY"], str(config)]
        async with Client(
            StdioServerParameters(command="node", args=bridge, env={"HOME": str(folder)}),
            mode="legacy" if client_era == "handshake" else "auto",
            read_timeout_seconds=60,
            log_level="info",
            message_handler=pairing.hear,
            elicitation_callback=approve,
            sampling_callback=sample,
            list_roots_callback=roots,
        ) as pairing.client:
            yield pairing
    if os.environ.get("MCP_BRIDGE_TEST_DATA"):
        await anyio.run_process(["node", HERE.parent / "support/wire.js", folder], stdout=None, stderr=None)
