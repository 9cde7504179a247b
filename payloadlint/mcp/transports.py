"""Connects to a server over stdio or HTTP, with a limit on how much it may send.

The SDK's own stdio transport has no such limit, and starts the server in a new session, where it would outlive a query
that is killed.
"""

import asyncio
import contextlib
import os
import signal
from collections.abc import AsyncIterator
from typing import Any

import anyio
import httpx2
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from payloadlint.mcp.servers import Server

_MOST_BYTES = 16 * 1024 * 1024
_MOST_STRAY_LINES = 1000
_STDERR_KEPT = 16 * 1024
_SECONDS_TO_EXIT = 0.2
_FLOOD = f"it sent more than {_MOST_BYTES >> 20} MiB"


class ServerLink:
    """One connection to a server, with the evidence that would explain its failure."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.stderr = bytearray()
        self.fault = ""  # why we gave up on it
        self.exit_status: int | None = None  # if it ended by itself
        self._received = 0

    def transport(self) -> contextlib.AbstractAsyncContextManager[Any]:
        return self._http() if self.server.url else self._stdio()

    def count(self, chunk: bytes) -> bool:
        self._received += len(chunk)
        if self._received > _MOST_BYTES:
            self.fault = _FLOOD
        return self._received <= _MOST_BYTES

    @contextlib.asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        async def watch(response: httpx2.Response) -> None:
            assert isinstance(response.stream, httpx2.AsyncByteStream)
            response.stream = _Counted(response.stream, self)
            # A 400 has its reason in its body, and any server may refuse a GET or a DELETE.
            if response.request.method == "POST":
                refused = response.status_code > 400
                self.fault = f"HTTP {response.status_code} {response.reason_phrase}" if refused else ""

        client = httpx2.AsyncClient(headers=self.server.headers, timeout=None, event_hooks={"response": [watch]})
        async with client, streamable_http_client(self.server.url, http_client=client, max_sse_event_size=None) as ends:
            yield ends

    @contextlib.asynccontextmanager
    async def _stdio(self) -> AsyncIterator[Any]:
        child = await self._start()
        deliver, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
        outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()
        errors = asyncio.ensure_future(self._keep_stderr(child))
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._read, child, deliver)
                tasks.start_soon(_write, child, to_send)
                tasks.start_soon(_kill_orphans, child)
                yield incoming, outgoing
                tasks.cancel_scope.cancel()
        finally:
            with anyio.CancelScope(shield=True):
                await _stop(child)
                await asyncio.wait([errors], timeout=_SECONDS_TO_EXIT)

    async def _start(self) -> asyncio.subprocess.Process:
        server, pipe = self.server, asyncio.subprocess.PIPE
        environment = {**os.environ, **server.env}
        try:
            with anyio.CancelScope(shield=True):
                child = await asyncio.create_subprocess_exec(
                    *server.argv,
                    stdin=pipe,
                    stdout=pipe,
                    stderr=pipe,
                    cwd=server.folder,
                    env=environment,
                    process_group=0,
                    limit=_MOST_BYTES,
                )
        except FileNotFoundError:
            where = f"in {server.folder}" if "/" in server.argv[0] else f"on PATH={environment.get('PATH', '')}"
            self.fault = f"{server.argv[0]} was not found {where}"
            raise
        return child

    async def _read(
        self, child: asyncio.subprocess.Process, deliver: MemoryObjectSendStream[SessionMessage | Exception]
    ) -> None:
        assert child.stdout
        stray = 0
        with deliver, contextlib.suppress(anyio.BrokenResourceError):
            while stray <= _MOST_STRAY_LINES:
                try:
                    line = await child.stdout.readline()
                except ValueError:
                    self.fault = _FLOOD
                    return
                if not line:
                    self.exit_status = await _exit_status(child)
                if not line or not self.count(line):
                    return
                try:
                    message = jsonrpc_message_adapter.validate_json(line.decode(errors="replace"), by_name=False)
                except ValueError:  # many servers log to stdout
                    stray += 1
                    self._keep(line)
                else:
                    await deliver.send(SessionMessage(message))
            self.fault = "it prints lines that are not MCP"

    async def _keep_stderr(self, child: asyncio.subprocess.Process) -> None:
        assert child.stderr
        while chunk := await child.stderr.read(65536):
            self._keep(chunk)

    def _keep(self, chunk: bytes) -> None:
        self.stderr += chunk
        del self.stderr[:-_STDERR_KEPT]


class _Counted(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, link: ServerLink) -> None:
        self._stream = stream
        self._link = link

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            if not self._link.count(chunk):
                raise httpx2.ReadError(_FLOOD)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _write(child: asyncio.subprocess.Process, to_send: MemoryObjectReceiveStream[SessionMessage]) -> None:
    assert child.stdin
    async for outgoing in to_send:
        child.stdin.write(outgoing.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")


async def _exit_status(child: asyncio.subprocess.Process) -> int | None:
    """Wait briefly for the server to exit. `wait` would also wait for the pipes, which its children may hold."""
    with anyio.move_on_after(_SECONDS_TO_EXIT):
        while child.returncode is None:
            await anyio.sleep(0.01)
    return child.returncode


async def _kill_orphans(child: asyncio.subprocess.Process) -> None:
    """Kill a server's children once it has died. They would hold its stdout open, and it would seem to hang."""
    while await _exit_status(child) is None:
        pass
    _signal(child, signal.SIGKILL)


async def _stop(child: asyncio.subprocess.Process) -> None:
    """End a server and its process group: close its input, then send TERM, then KILL."""
    assert child.stdin and child.stdout
    child.stdin.close()
    for number in (signal.SIGTERM, signal.SIGKILL):
        await _exit_status(child)
        _signal(child, number)
    # asyncio closes a pipe only once it has been read to its end.
    with anyio.move_on_after(_SECONDS_TO_EXIT * 5):
        await child.stdout.read()
        await child.wait()


def _signal(child: asyncio.subprocess.Process, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, number)
