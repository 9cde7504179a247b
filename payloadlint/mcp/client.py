"""Listing and calling tools. However a server fails, the result is one error that says how, in time."""

import json
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Literal, TypeVar

import anyio
from mcp import Client
from mcp.types import CallToolResult, EmbeddedResource, ResourceLink, TextContent, TextResourceContents, Tool

from payloadlint.errors import InputError, PayloadlintError, QueryError, unknown_name
from payloadlint.mcp.arguments import arguments_for
from payloadlint.mcp.servers import Server, Servers, command_spelling
from payloadlint.mcp.terms import Terms
from payloadlint.mcp.transports import ServerLink
from payloadlint.system import signals
from payloadlint.text.cleaning import clean

_Answer = TypeVar("_Answer")
_STEP = 0.05
_STDERR_LINES = 10
# Once one server offers a tool, how long the others get to say that they do too.
_SECONDS_FOR_THE_REST = 5

# The SDK logs what it also raises, with a traceback.
logging.getLogger().addHandler(logging.NullHandler())


def list_tools(server: Server, terms: Terms) -> list[Tool]:
    return anyio.run(_with_client, server, terms, _tools)


def call_tool(server: Server, name: str, words: Sequence[str], terms: Terms, as_text: bool) -> str:
    """Return a tool's structured content as JSON, or its text if it has none or `as_text` asks for that."""
    result = anyio.run(_with_client, server, terms, partial(_call, server, name, words, terms))
    if as_text and result.content:
        return _text(result)
    return _structured(result) or _text(result)


def server_with(name: str, servers: Servers, terms: Terms) -> Server:
    """Find the one server that offers a tool. A server that cannot be asked is an error only if no other offers it."""
    if len(servers.names) == 1:
        return servers.named(servers.names[0])
    offers, faults = anyio.run(_ask_all_servers, name, servers, terms)
    offering = [server for server in servers.names if name in offers.get(server, ())]
    if len(offering) > 1:
        choices = " or ".join(f"mcp__{command_spelling(server)}__{name}" for server in offering)
        raise InputError(f"several MCP servers offer `{name}`; write {choices}")
    if offering:
        return servers.named(offering[0])
    if faults:
        raise QueryError("\n".join(faults))
    raise InputError(f"{servers.path}: {unknown_name('tool', name, set().union(*offers.values()))}")


def is_read_only(server: Server, tool: Tool, terms: Terms) -> bool:
    declared = tool.annotations is not None and tool.annotations.read_only_hint is True
    return declared or not {tool.name, _full_name(server, tool)}.isdisjoint(terms.read_only_tools)


def _full_name(server: Server, tool: Tool) -> str:
    return f"mcp__{command_spelling(server.name)}__{command_spelling(tool.name)}"


async def _ask_all_servers(name: str, servers: Servers, terms: Terms) -> tuple[dict[str, set[str]], list[str]]:
    offers: dict[str, set[str]] = {}
    faults: list[str] = []

    async def ask(server: str) -> None:
        try:
            offers[server] = {tool.name for tool in await _with_client(servers.named(server), terms, _tools)}
        except PayloadlintError as error:
            faults.append(str(error))
            return
        if name in offers[server]:
            wait = min(_SECONDS_FOR_THE_REST, (terms.deadline - time.monotonic()) / 3)
            tasks.cancel_scope.deadline = min(tasks.cancel_scope.deadline, anyio.current_time() + wait)

    async with anyio.create_task_group() as tasks:
        for server in servers.names:
            tasks.start_soon(ask, server)
    signals.check()
    return offers, faults


async def _with_client(
    server: Server,
    terms: Terms,
    work: Callable[[Client], Awaitable[_Answer]],
    mode: Literal["auto", "legacy"] = "legacy",
) -> _Answer:
    """Connect to a server and do `work` there.

    The older handshake is tried first: some old servers hang or die on the new one, while a new server only refuses.
    """
    link = ServerLink(server)
    outcome: list[_Answer | PayloadlintError] = []
    connected = failed = False
    reason = "it did not answer in time"
    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_cancel_when_due, tasks.cancel_scope, terms.deadline)
            async with Client(link.transport(), mode=mode, cache=None, validate_tool_results=False) as client:
                connected = True
                try:
                    outcome.append(await work(client))
                except PayloadlintError as error:
                    outcome.append(error)
            tasks.cancel_scope.cancel()
    except Exception as error:  # the SDK lets through whatever its transport and its parser raise
        reason, failed = _innermost(error), True
    for result in outcome:  # a server that is slow or rude in parting has still answered
        if isinstance(result, PayloadlintError):
            raise result
        return result
    if mode == "legacy" and failed and not connected:
        return await _with_client(server, terms, work, "auto")
    if link.exit_status is not None:
        reason = f"it exited with status {link.exit_status}"
    raise QueryError(_failure_message(link, "interrupted" if signals.received() else link.fault or reason))


async def _cancel_when_due(scope: anyio.CancelScope, deadline: float) -> None:
    while time.monotonic() < deadline and not signals.received():
        await anyio.sleep(_STEP)
    scope.cancel()


def _innermost(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__


def _failure_message(link: ServerLink, reason: str) -> str:
    server = link.server
    where = f" at {server.url}" if server.url else ""
    said = clean(bytes(link.stderr)).strip().splitlines()[-_STDERR_LINES:]
    return "\n".join([f"the MCP server `{server.name}`{where} failed: {reason[:500]}", *(line[:120] for line in said)])


async def _tools(client: Client) -> list[Tool]:
    tools: list[Tool] = []
    cursors: list[str | None] = [None]
    while True:
        page = await client.list_tools(cursor=cursors[-1])
        tools += page.tools
        if page.next_cursor is None:
            return tools
        if page.next_cursor in cursors:
            raise ValueError("its list of tools goes round in a circle")
        cursors.append(page.next_cursor)


async def _call(server: Server, name: str, words: Sequence[str], terms: Terms, client: Client) -> CallToolResult:
    tools = {tool.name: tool for tool in await _tools(client)}
    tool = tools.get(name) or next((tool for tool in tools.values() if command_spelling(tool.name) == name), None)
    if tool is None:
        fault = unknown_name("tool", name, tools) if tools else "it has no tools"
        raise InputError(f"the MCP server `{server.name}`: {fault}")
    if not is_read_only(server, tool, terms):
        raise InputError(
            f"`{tool.name}` does not declare readOnlyHint, and a query runs on every tick; "
            f"if it changes nothing, add {_full_name(server, tool)} to the setting `read-only-tools`"
        )
    result = await client.call_tool(tool.name, arguments_for(tool.name, tool.input_schema, words))
    if result.is_error:
        raise QueryError(f"`{tool.name}` failed: {_text(result) or _structured(result) or 'it gave no reason'}")
    return result


def _structured(result: CallToolResult) -> str:
    content = result.structured_content
    return "" if content is None else json.dumps(content, ensure_ascii=False, separators=(",", ":"))


def _text(result: CallToolResult) -> str:
    parts = []
    for block in result.content:
        if isinstance(block, TextContent):
            parts.append(block.text)
        elif isinstance(block, EmbeddedResource) and isinstance(block.resource, TextResourceContents):
            parts.append(block.resource.text)
        else:
            parts.append(str(block.uri) if isinstance(block, ResourceLink) else f"[{block.type}, not shown]")
    return "\n".join(parts)
