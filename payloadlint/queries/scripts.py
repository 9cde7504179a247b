"""The bash script for each query, ready before any of them runs."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Mapping
from typing import NamedTuple

from payloadlint.errors import InputError
from payloadlint.mcp.terms import ANY_SERVER, CONFIG
from payloadlint.payload.model import Payload, Query
from payloadlint.prompt.values import Values
from payloadlint.queries.binding import Binder
from payloadlint.queries.evaluation import Given, evaluated_value
from payloadlint.queries.watch.probes import why_unwatchable
from payloadlint.shell.calls import calls_in
from payloadlint.shell.meaning import mcp_tool, programs
from payloadlint.shell.syntax import parse_script


class Prepared(NamedTuple):
    """A query as a bash script, with its aliases defined and its placeholders turned into variables."""

    query: Query
    script: str
    variables: Mapping[str, str]
    shown: str  # the command with its values, for the prompt and for messages
    since_last: bool  # it uses a last-… time, so any output is news
    last_times: tuple[str, ...]  # the variables that hold those


def prepare(payload: Payload, values: Values, search_path: str, stamp_file: Callable[[float], str]) -> list[Prepared]:
    """Prepare the queries, `progress`, `until` and `verify`. Raise an error if any lacks a value or an alias."""
    prepared = []
    missing: dict[str, int] = {}
    tools: dict[str, int] = {}
    for query in [*payload.running(), *filter(None, [payload.progress, payload.until, payload.verify])]:
        binder = Binder(values.for_query(query), stamp_file)
        aliases = _aliases_used(query.command, payload.aliases)
        commands = [query.command, *aliases.values()]
        called = {call.words[0].text for command in commands for call in calls_in(command)}
        functions = [_function(name, binder.bind(command)) for name, command in aliases.items()]
        for name in sorted(called - aliases.keys() - parse_script(query.command).functions):
            arguments = _our_arguments(name)
            # Another payloadlint on PATH may be an older one, without the built-in query that is asked for.
            if arguments is None or (arguments and shutil.which(name, path=search_path)):
                continue
            if name in programs("agent-tools") and not os.path.exists(os.path.join(payload.cwd, CONFIG)):
                tools.setdefault(name, query.line)
            ours = shlex.join([sys.executable, "-P", "-m", "payloadlint", *arguments])
            functions.append(f'{name}() {{ {ours} "$@"; }}\n')
        script = "".join(functions) + binder.bind(query.command)
        given = {name: Given(binder.placeholders[name], value) for name, value in binder.variables.items()}
        if fault := evaluated_value(script, given, values.arguments):
            raise InputError(f"{payload.source.path}:{query.line}: {fault}")
        if query.form == "verify" and (fault := why_unwatchable(parse_script(script))):
            raise InputError(f"{payload.source.path}: `verify` cannot be run: {fault}")
        since_last = any(map(binder.uses_last_time, commands))
        last_times = tuple(name for name, written in binder.placeholders.items() if binder.uses_last_time(written))
        prepared.append(Prepared(query, script, binder.variables, binder.shown(query.command), since_last, last_times))
        missing = {**dict.fromkeys(binder.missing, query.line), **missing}
    _require(payload, missing, tools)
    return prepared


def _our_arguments(name: str) -> list[str] | None:
    """The payloadlint arguments that stand in for an MCP tool, or for `payloadlint`, which cron's PATH seldom has."""
    if found := mcp_tool(name):
        server, tool = found
        return ["mcp", "--", server, tool] if server else ["mcp", ANY_SERVER, tool]
    return [] if name == "payloadlint" else None


def _aliases_used(command: str, aliases: Mapping[str, str]) -> dict[str, str]:
    used: dict[str, str] = {}
    pending = [command] if aliases else []
    while pending:
        for call in calls_in(pending.pop()):
            name = call.words[0].text
            if name in aliases and name not in used:
                used[name] = aliases[name]
                pending.append(aliases[name])
    return used


def _function(name: str, command: str) -> str:
    """An alias that does not say where its arguments go gets them at its end."""
    outside_single_quotes = re.sub(r"""("(?:[^"\\]|\\.)*+")|'[^']*+'""", r"\1", command)
    if not re.search(r"\$\{?[1-9@*]", outside_single_quotes) and not re.search(
        r"(?:\b(?:done|fi|esac)|[;})&])$", command
    ):
        command += ' "$@"'
    # Forgetting itself lets an alias call the program that it is named after.
    return f"{name}() ( unset -f {name}; {command}\n)\n"


def _require(payload: Payload, missing: dict[str, int], tools: dict[str, int]) -> None:
    faults = []
    if missing:
        names = sorted(missing, key=missing.__getitem__)
        places = ", ".join(f"<{name}> (line {missing[name]})" for name in names)
        flags = " ".join(f"--set {name}=…" for name in names)
        faults.append(f"no value for {places}; give {flags}, or set `vars`")
    if tools:
        places = ", ".join(f"{name} (line {line})" for name, line in tools.items())
        faults.append(
            f"no alias for the agent tool {places}, and no {CONFIG} in {payload.cwd}; "
            "name its MCP server there, or under `aliases` give a shell command that does its job"
        )
    if not os.path.isdir(payload.cwd):
        faults.append(f"`cwd` is not a folder: {payload.cwd}")
    if faults:
        raise InputError("\n".join(f"{payload.source.path}: {fault}" for fault in faults))
