"""A backend on the official Python SDK. Usage: server.py handshake|stateless|both stdio|http"""

import socket
import sys
from typing import Annotated

import anyio
import uvicorn
from mcp import types
from mcp.server import runner
from mcp.server.lowlevel import NotificationOptions
from mcp.server.mcpserver import Context, Elicit, ListRoots, MCPServer, Resolve, Sample
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.stdio import stdio_server
from pydantic import BaseModel, Field

STATELESS = "2026-07-28"
ERA, TRANSPORT = sys.argv[1:]

app = MCPServer("plant", instructions="Ask before you stop a line.")
core = app._lowlevel_server
subscribed = set()
waiting = 0


class Stock(BaseModel):
    item: str
    count: int


class Approval(BaseModel):
    approver: str


@app.tool()
def stock(item: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Item"})], count: int) -> Stock:
    return Stock(item=item, count=count)


@app.tool()
def revision(ctx: Context) -> str:
    return ctx.protocol_version


@app.tool()
def fail() -> str:
    raise ToolError("the line is down")


@app.tool()
async def work(ctx: Context) -> str:
    for step in (1, 2, 3):
        await ctx.report_progress(step, 3, f"step {step}")
    await ctx.warning("low on oil")
    return "done"


@app.tool()
async def wait_for_ever() -> str:
    global waiting
    waiting += 1
    try:
        await anyio.sleep_forever()
    finally:
        waiting -= 1


@app.tool()
async def count_waiting() -> int:
    return waiting


def ask_approval() -> Elicit[Approval]:
    return Elicit("Who approves?", Approval)


def ask_roots() -> ListRoots:
    return ListRoots()


def ask_model(approval: Annotated[Approval, Resolve(ask_approval)]) -> Sample:
    message = types.SamplingMessage(role="user", content=types.TextContent(type="text", text=approval.approver))
    return Sample([message], max_tokens=10)


@app.tool()
def ask(
    roots: Annotated[types.ListRootsResult, Resolve(ask_roots)],
    sample: Annotated[types.CreateMessageResult, Resolve(ask_model)],
) -> str:
    """Takes two rounds, since the sample depends on the approval."""
    return f"{sample.content.text} in {roots.roots[0].uri}"


@app.tool()
async def grow(ctx: Context) -> str:
    app.add_tool(lambda: "grown", name="late")
    if ctx.protocol_version == STATELESS:
        await ctx.notify_tools_changed()
    else:
        await ctx.session.send_tool_list_changed()
    return "done"


@app.tool()
async def touch(uri: str, ctx: Context) -> str:
    if ctx.protocol_version == STATELESS:
        await ctx.notify_resource_updated(uri)
    elif uri in subscribed:
        await ctx.session.send_resource_updated(uri)
    return "done"


@app.resource("plant://shift")
def shift() -> str:
    return "night"


@app.resource("plant://line/{number}")
def line(number: str) -> str:
    return f"line {number}"


@app.prompt()
def greet(name: str) -> str:
    return f"Greet {name}."


@app.completion()
async def complete(_ref, argument, _context):
    return types.Completion(values=[f"{argument.value}ee"])


async def subscribe(_ctx, params):
    subscribed.add(str(params.uri))
    return types.EmptyResult()


async def set_level(_ctx, _params):
    return types.EmptyResult()


core.add_request_handler("resources/subscribe", types.SubscribeRequestParams, subscribe)
core.add_request_handler("logging/setLevel", types.SetLevelRequestParams, set_level)


# The SDK speaks both eras and has no switch for one, so these two send every client to one era's code.


async def serve_stdio():
    options = core.create_initialization_options(NotificationOptions(tools_changed=True))
    async with stdio_server() as streams:
        if ERA == "handshake":
            await runner.serve_loop(core, *streams, lifespan_state={}, init_options=options)
        elif ERA == "stateless":
            await runner._serve_modern_stream(core, *streams, lifespan_state={}, raise_exceptions=False)
        else:
            await core.run(*streams, options)


async def serve_http():
    sdk = app.streamable_http_app()

    async def one_era(scope, receive, send):
        headers = dict(scope.get("headers", []))
        if ERA == "stateless":
            headers[b"mcp-protocol-version"] = STATELESS.encode()
        elif ERA == "handshake" and headers.get(b"mcp-protocol-version") == STATELESS.encode():
            del headers[b"mcp-protocol-version"]
        await sdk({**scope, "headers": list(headers.items())}, receive, send)

    listener = socket.create_server(("127.0.0.1", 0))
    print("port", listener.getsockname()[1], flush=True)
    await uvicorn.Server(uvicorn.Config(one_era, log_level="warning")).serve([listener])


anyio.run(serve_stdio if TRANSPORT == "stdio" else serve_http)
