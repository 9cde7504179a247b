"""`mcp`: an MCP tool as a command."""

import os
import signal
from importlib.util import find_spec

import click

from payloadlint.config.project import Projects
from payloadlint.errors import InputError, needs_extra
from payloadlint.mcp.arguments import signature
from payloadlint.mcp.servers import Server, Servers, command_spelling
from payloadlint.mcp.terms import ANY_SERVER, CONFIG, Terms, inherited_terms, terms_for
from payloadlint.system.process import require_posix
from payloadlint.text.cleaning import excerpt, plain
from payloadlint.text.masking import mask, mask_values, register_secrets


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--text", "as_text", is_flag=True, help="Print the tool's text, not its JSON. It may also follow TOOL.")
@click.argument("server")
@click.argument("tool", required=False)
@click.argument("arguments", nargs=-1, metavar="[ARG]...")
@click.pass_context
def mcp(context: click.Context, server: str, tool: str | None, arguments: tuple[str, ...], as_text: bool) -> None:
    """Call a read-only tool of an MCP server, or list its tools.

    SERVER is one in .mcp.json, or '*' for the one that offers TOOL. ARG is name=value, or a bare value for the next
    required parameter. In a query, `mcp__SERVER__TOOL ARG...` is this command.

    \b
    Examples:
      payloadlint mcp git
      payloadlint mcp git git_log . max_count=3
    """
    require_posix()
    if find_spec("mcp") is None:
        raise InputError(needs_extra("MCP", "mcp"))
    inherited = inherited_terms()
    terms = inherited or _own_terms()
    register_secrets({}, terms.not_secret)
    servers = Servers(terms.folder)
    if tool is None:
        text = _listing(servers.named(server), terms)
    else:
        # In a query the tool's name is the command, so the flag can only come after it.
        words = tuple(word for word in arguments if word != "--text")
        text = _answer(servers, server, tool, words, terms, as_text or words != arguments)
    try:
        # A query masks token shapes itself, once it has judged change.
        click.echo((mask_values if inherited else mask)(plain(text)), nl=bool(text) and not text.endswith("\n"))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        context.exit(128 + signal.SIGPIPE)  # as other writers end before `head`


def _own_terms() -> Terms:
    here = os.getcwd()
    project = Projects().of_folder(here, here)
    folder = here if os.path.exists(CONFIG) else project.settings.cwd or project.git_root or here
    return terms_for(folder, project.settings, project.settings.query_timeout)


def _answer(servers: Servers, name: str, tool: str, arguments: tuple[str, ...], terms: Terms, as_text: bool) -> str:
    # A server's name may itself hold the `__` that divides mcp__SERVER__TOOL.
    is_known = name in map(command_spelling, servers.names)
    for known in servers.names:
        if not is_known and f"{name}__{tool}".startswith(f"{command_spelling(known)}__"):
            name, tool = known, f"{name}__{tool}"[len(known) + 2 :]
            break
    named = None if name == ANY_SERVER else servers.named(name)
    from payloadlint.mcp import client

    server = named or client.server_with(tool, servers, terms)
    _warn_of_unset(server)
    return client.call_tool(server, tool, arguments, terms, as_text)


def _listing(server: Server, terms: Terms) -> str:
    from payloadlint.mcp import client

    _warn_of_unset(server)
    lines = []
    for tool in client.list_tools(server, terms):
        refused = "" if client.is_read_only(server, tool, terms) else "  (not read-only)"
        lines.append(signature(tool.name, tool.input_schema) + refused)
        if tool.description:
            lines.append(f"    {excerpt(tool.description, 110)}")
    return "\n".join(lines)


def _warn_of_unset(server: Server) -> None:
    for name in server.unset:
        click.echo(f"warning: {name} is not set, so the MCP server `{server.name}` gets ${{{name}}} as it is", err=True)
