"""The questions of server-everything, a 2025-11-25 server, reach a 2026-07-28 client as they reach a direct one."""

import json
import os
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters, types

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore:.*(deprecated|removed) as of 2026-07-28")]

SERVER = str(Path(__file__).parent.parent / "node_modules/@modelcontextprotocol/server-everything/dist/index.js")
URL = {"url": "https://a.example/", "elicitationId": "one"}


async def converse(server, mode, tool, arguments, action):
    """Returns the revision in use, the questions that the client was asked, and the text of the result."""
    questions = []

    async def elicit(_context, params):
        # 2026-07-28 has no `elicitationId`.
        questions.append(params.model_dump(exclude={"meta", "elicitation_id"}))
        filled_in = action == "accept" and params.mode != "url"
        return types.ElicitResult(action=action, content={"name": "李"} if filled_in else None)

    async def sample(_context, params):
        questions.append(params.model_dump(exclude={"meta"}))
        return types.CreateMessageResult(role="assistant", model="canned", content=types.TextContent(text="答案"))

    async def roots(_context):
        return types.ListRootsResult(roots=[types.Root(uri="file:///plant")])

    callbacks = {"elicitation_callback": elicit, "sampling_callback": sample, "list_roots_callback": roots}
    async with Client(server, mode=mode, read_timeout_seconds=60, **callbacks) as client:
        result = await client.call_tool(tool, arguments)
        return client.protocol_version, questions, "\n".join(block.text for block in result.content)


@pytest.mark.parametrize(
    "tool, arguments, action, shown",
    [
        ("trigger-elicitation-request", {}, "accept", "Name: 李"),
        ("trigger-elicitation-request", {}, "decline", "User declined"),
        ("trigger-url-elicitation", URL, "accept", "User completed"),
        ("trigger-sampling-request", {"prompt": "问题"}, None, "答案"),
        ("get-roots-list", {}, None, "file:///plant"),
    ],
    ids=["form", "declined form", "URL", "sampling", "roots"],
)
async def test_questions(tmp_path, tool, arguments, action, shown):
    entry = {"command": "node", "args": [SERVER]}
    _, questions, text = await converse(StdioServerParameters(**entry), "legacy", tool, arguments, action)
    assert shown in text

    config = tmp_path / "config.json"
    config.write_text(json.dumps({"startupWaitMs": 60_000, "servers": {"all": entry}}))
    bridge = StdioServerParameters(
        command=os.environ["MCP_BRIDGE_BINARY"], args=[str(config)], env={"HOME": str(tmp_path)}
    )
    assert await converse(bridge, "auto", f"all__{tool}", arguments, action) == ("2026-07-28", questions, text)
