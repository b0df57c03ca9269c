"""The official client accepts the merged lists in both eras, whatever one backend lists."""

import json
import os
from pathlib import Path

import pytest
from jsonschema.validators import validator_for
from mcp import Client, StdioServerParameters

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore:Possible (nested )?set:FutureWarning")]

ODD_SERVER = str(Path(__file__).parent.parent / "support/odd-server.js")
SEEDS = int(os.environ.get("MCP_BRIDGE_TEST_SEEDS", "8"))


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@pytest.mark.parametrize("seed", range(1, SEEDS + 1))
async def test_the_lists_are_accepted(seed, mode, tmp_path):
    fixture, config = tmp_path / "fixture.json", tmp_path / "config.json"
    fixture.write_text(json.dumps({"tools": [{"name": "act"}]}))
    servers = {"odd": {"command": "node", "args": [ODD_SERVER, str(seed)]}, "fine": {"fixture": str(fixture)}}
    patience = {"startupWaitMs": 60_000, "listTimeoutMs": 60_000}
    config.write_text(json.dumps({"toolMode": "flat", "mcpServers": servers, **patience}))
    binary = os.environ["MCP_BRIDGE_BINARY"]
    bridge = StdioServerParameters(command=binary, args=[str(config)], env={"HOME": str(tmp_path)})
    async with Client(bridge, mode=mode, read_timeout_seconds=60) as client:
        tools = (await client.list_tools()).tools
        prompts = (await client.list_prompts()).prompts
        resources = (await client.list_resources()).resources
        templates = (await client.list_resource_templates()).resource_templates
    assert "fine__act" in {tool.name for tool in tools}
    assert min(map(len, [tools, prompts, resources, templates])) >= 50
    schemas = [tool.output_schema for tool in tools if tool.output_schema is not None]
    assert len(schemas) >= 5, "sound output schemas stay"
    # The SDK does this when a tool's first result arrives.
    for schema in schemas:
        validator_for(schema).check_schema(schema)
