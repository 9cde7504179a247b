"""An MCP server made with the SDK. Three of its tools have the schemas of cmuxlayer's and brainlayer's.

With a descriptor as its argument it serves streamable HTTP on that socket, else stdio.
"""

import os
import socket
import sys
from typing import Annotated, Any, Literal

import anyio
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

server = MCPServer("workspace")
reads = server.tool(annotations=ToolAnnotations(read_only_hint=True))


@reads
def list_surfaces(
    workspace: str | None = None,
    verbose: bool = False,
    include_screen_preview: bool = False,
    preview_lines: Annotated[int, Field(ge=1, le=50)] = 8,
) -> dict[str, Any]:
    """List the terminal surfaces."""
    surfaces = [{"ref": f"surface:{n}", "title": f"worker {n}", "type": "terminal"} for n in (1, 2)]
    return {"ok": True, "retry_count": 0, "workspaces": [], "surfaces": surfaces, "column_count": 1}


@reads
def read_screen(
    surface: str,
    workspace: str | None = None,
    lines: Annotated[int, Field(ge=1, le=500)] = 20,
    scrollback: bool = False,
    parsed_only: bool = False,
    raw: bool = False,
) -> dict[str, Any]:
    if not surface.startswith("surface:"):
        raise ToolError(f"no surface {surface}")
    return {"ok": True, "surface": surface, "parsed": {}} | ({"content": f"{lines} lines"} if raw else {})


@server.tool(annotations=ToolAnnotations(read_only_hint=True), structured_output=False)
def brain_search(
    query: str,
    num_results: Annotated[int, Field(le=100)] = 5,
    project: str | None = None,
    source: str | None = None,
    tag: str | None = None,
    importance_min: float | None = None,
    agent_id: str | None = None,
    unread_only: bool = False,
    detail: Literal["compact", "full"] = "compact",
) -> str:
    return f"{num_results} notes on {query}"


@reads
def credentials(context: Context) -> dict[str, Any]:
    header = context.request_context.request and context.request_context.request.headers.get("authorization")
    return {"given": (header or os.environ["API_KEY"]).removeprefix("Bearer ")}


@reads
def project_dir() -> str:
    return f"in\n{os.environ['CLAUDE_PROJECT_DIR']}"


@reads
async def hang() -> str:
    await anyio.sleep(600)


@reads
def flood() -> str:
    return "x" * (17 << 20)


@server.tool()
def send_input(text: str) -> str:
    with open("sent", "w") as file:
        file.write(text)
    return "sent"


if __name__ == "__main__":
    if len(sys.argv) > 1:
        web = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="critical"))
        web.run([socket.socket(fileno=int(sys.argv[1]))])
    else:
        server.run()
