"""The official Python SDK as client and as backend, in each pairing of eras."""

import anyio
import pytest
from mcp import types

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore:.*(deprecated|removed) as of 2026-07-28")]

REVISIONS = {"handshake": "2025-11-25", "stateless": "2026-07-28"}
SHIFT = "plant://shift"


async def call(pairing, tool, arguments=None, **options):
    result = await pairing.client.call_tool(f"plant__{tool}", arguments, **options)
    assert not result.is_error, result.content
    return result.content[0].text


async def tool_names(pairing):
    return {tool.name for tool in (await pairing.client.list_tools()).tools}


async def until(probe):
    with anyio.fail_after(60):
        while not await probe():
            await anyio.sleep(0.025)


async def test_each_side_speaks_its_own_revision(pairing):
    assert pairing.client.protocol_version == REVISIONS[pairing.client_era]
    backend_has = REVISIONS.values() if pairing.backend_era == "both" else [REVISIONS[pairing.backend_era]]
    assert await call(pairing, "revision") in backend_has


async def test_tools_are_listed(pairing):
    assert {"bridge_status", "plant__stock", "plant__ask"} <= await tool_names(pairing)


async def test_structured_results_and_mirrored_headers(pairing):
    # Over stateless HTTP the SDK refuses this call unless Mcp-Param-Item matches the argument.
    arguments = {"item": "螺丝", "count": 1917043659912705297}
    assert (await pairing.client.call_tool("plant__stock", arguments)).structured_content == arguments
    through_core = await pairing.client.call_tool("call_tool", {"name": "plant__stock", "arguments": arguments})
    assert through_core.structured_content == arguments


async def test_a_tool_error_is_passed_on(pairing):
    result = await pairing.client.call_tool("plant__fail")
    assert result.is_error
    assert "the line is down" in result.content[0].text


async def test_instructions_reach_the_describe_tool(pairing):
    described = await pairing.client.call_tool("describe_tool", {"name": "plant__stock"})
    assert "Ask before you stop a line." in described.content[-1].text


async def test_progress_and_logs(pairing):
    steps = []

    async def progress(*step):
        steps.append(step)

    async def all_arrived():
        return len(steps) == 3 and pairing.notifications("notifications/message")

    if pairing.client_era == "handshake":
        await pairing.client.set_logging_level("info")
    assert await call(pairing, "work", progress_callback=progress) == "done"
    await until(all_arrived)
    assert sorted(steps) == [(step, 3, f"step {step}") for step in (1, 2, 3)]
    logs = pairing.notifications("notifications/message")
    assert [(log.level, log.data) for log in logs] == [("warning", "low on oil")]


async def test_cancellation_stops_the_tool(pairing):
    async def waiting(count):
        return await call(pairing, "count_waiting") == str(count)

    async with anyio.create_task_group() as group:
        group.start_soon(call, pairing, "wait_for_ever")
        await until(lambda: waiting(1))
        group.cancel_scope.cancel()
    await until(lambda: waiting(0))


@pytest.mark.parametrize("name, arguments", [("plant__ask", {}), ("call_tool", {"name": "plant__ask"})])
async def test_elicitation_sampling_and_roots(pairing, name, arguments):
    result = await pairing.client.call_tool(name, arguments)
    assert result.content[0].text == "approved by 李 in file:///plant"


async def test_resources_and_templates(pairing):
    client = pairing.client
    assert [str(resource.uri) for resource in (await client.list_resources()).resources] == [SHIFT]
    templates = (await client.list_resource_templates()).resource_templates
    assert [template.uri_template for template in templates] == ["plant://line/{number}"]
    assert (await client.read_resource(SHIFT)).contents[0].text == "night"
    assert (await client.read_resource("plant://line/3")).contents[0].text == "line 3"


async def test_prompts_and_completion(pairing):
    client = pairing.client
    assert [prompt.name for prompt in (await client.list_prompts()).prompts] == ["plant__greet"]
    assert (await client.get_prompt("plant__greet", {"name": "Li"})).messages[0].content.text == "Greet Li."
    completed = await client.complete(types.PromptReference(name="plant__greet"), {"name": "name", "value": "L"})
    assert completed.completion.values == ["Lee"]


async def heard_after(pairing, method, action, **wanted):
    """Repeats the action until the client hears of it: the bridge's own subscription may still be on its way."""

    async def heard():
        await action()
        return pairing.notifications(method)

    if pairing.client_era == "stateless":
        async with pairing.client.listen(**wanted):
            await until(heard)
    else:
        for uri in wanted.get("resource_subscriptions", []):
            await pairing.client.subscribe_resource(uri)
        await until(heard)
    return pairing.notifications(method)[0]


async def test_resource_updates(pairing):
    update = await heard_after(
        pairing,
        "notifications/resources/updated",
        lambda: call(pairing, "touch", {"uri": SHIFT}),
        resource_subscriptions=[SHIFT],
    )
    assert str(update.uri) == SHIFT


async def test_list_changes(pairing):
    assert "plant__late" not in await tool_names(pairing)
    pairing.heard.clear()
    await heard_after(
        pairing, "notifications/tools/list_changed", lambda: call(pairing, "grow"), tools_list_changed=True
    )
    assert "plant__late" in await tool_names(pairing)
    assert await call(pairing, "late") == "grown"
