"""Check many files, on every core when that pays, with results in the order of the files."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from payloadlint.checking.discovery import Finder, Target
from payloadlint.checking.reports import Shown, shown
from payloadlint.errors import InputError
from payloadlint.hosts.containers import is_unrelated_file
from payloadlint.hosts.loader import Loader, Part
from payloadlint.lint.engine import findings_of
from payloadlint.lint.problems import Finding
from payloadlint.payload.model import Options, Payload, Query
from payloadlint.shell.calls import calls_in
from payloadlint.shell.meaning import is_live, mcp_tool
from payloadlint.system import signals
from payloadlint.text.masking import mask
from payloadlint.text.source import Source, read_source

_FILES_FOR_A_POOL = 48


class Checker(NamedTuple):
    loader: Loader
    list_queries: bool = False
    fix: bool = False
    unsafe: bool = False
    diff: bool = False


class CheckedFile(NamedTuple):
    path: str
    prompts: int = 0
    findings: tuple[Shown, ...] = ()
    queries: tuple[dict[str, Any], ...] = ()
    error: str | None = None
    changed: bool = False
    lacks_a_frame: bool = False  # another host sends a prompt in it, and no rule has said that it has no frame
    output: bytes = b""  # a diff, or the fixed text of standard input


def check_all(checker: Checker, targets: list[Target]) -> Iterator[CheckedFile | None]:
    """Yield a result for each target, or None for a file that a search found but that holds no prompt."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, len(targets) * 2 // _FILES_FOR_A_POOL, 32)
    if workers < 2:
        yield from (check_one(checker, target) for target in targets)
        return
    import signal
    from concurrent.futures import ProcessPoolExecutor
    from functools import partial

    # Forked workers inherit what the first file made this process import and compile.
    yield check_one(checker, targets[0])
    try:
        pool = ProcessPoolExecutor(workers, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
    except (OSError, NotImplementedError):  # some sandboxes have no semaphores
        yield from (check_one(checker, target) for target in targets[1:])
        return
    try:
        for result in pool.map(partial(check_one, checker), targets[1:], chunksize=16):
            signals.check()
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


def findings_in(source: Source, loader: Loader) -> list[Finding]:
    """Return the findings of one file and of the prompts that it leads to. Raise if any cannot be read."""
    finder = Finder(loader)
    finder.add_file(Target(source.path, source=source))
    results = list(filter(None, (check_one(Checker(loader), target) for target in finder.targets)))
    if errors := finder.errors + [result.error for result in results if result.error]:
        raise InputError(errors[0])
    return [item.finding for result in results for item in result.findings]


def check_one(checker: Checker, target: Target) -> CheckedFile | None:
    if target.error:
        return CheckedFile(target.path, error=target.error)
    try:
        source = target.source or read_source(target.path)
        signals.check()
        return _check(checker, source, target)
    except InputError as error:
        return CheckedFile(target.path, error=str(error))


def _check(checker: Checker, source: Source, target: Target) -> CheckedFile | None:
    named = target.named
    if not named and is_unrelated_file(source):
        return None
    parts = checker.loader.parts(source, target.host)
    # Whatever reads our output takes it for the fixed text, even if nothing could be fixed.
    echoes = target.is_stdin and checker.fix and not checker.diff
    if parts is None and named and not echoes:
        raise InputError(
            f"{source.path}: no prompts here: it is no scheduler's file that payloadlint reads, and calls no agent"
        )
    result = CheckedFile(source.path, output=source.encoded() if echoes else b"")
    found: list[Finding] = []
    queries: list[dict[str, Any]] = []
    prompts = 0
    for part in parts or ():
        prompts += 1
        if checker.list_queries:
            commands = [*part.payload.running(), *part.payload.setting_commands]
            commands += _mcp_servers_started(part.payload, commands)
            queries += [_listed(source, part, command) for command in commands]
            continue
        if checker.fix and target.may_fix and part.takes_fixes:
            part, result = _fix(checker, source, target)
            source = part.payload.source
        if _lacks_a_frame_unreported(part.payload):
            result = result._replace(lacks_a_frame=True)
        found += findings_of(source, part, with_history=True)
    if any(finding.rule == "hardcoded-state" for finding in found):
        from payloadlint.checking.age import with_ages

        found = with_ages(source, found)
    findings = [shown(source, finding) for finding in sorted(found, key=lambda finding: (finding.line, finding.column))]
    return (
        result._replace(prompts=prompts, findings=tuple(findings), queries=tuple(queries)) if prompts or named else None
    )


def _lacks_a_frame_unreported(payload: Payload) -> bool:
    """Whether another host sends this prompt with no frame, and its owner has made no choice about `missing-frame`."""
    has_chosen = payload.settings.select or "missing-frame" in payload.settings.ignore
    has_one = payload.has_frame or "payloadlint render" in payload.source.text
    return payload.host.is_foreign and not (has_chosen or has_one)


def _fix(checker: Checker, source: Source, target: Target) -> tuple[Part, CheckedFile]:
    from payloadlint.checking import fixing

    after = fixing.fixed(checker.loader, source, checker.unsafe, target.host)
    result = CheckedFile(source.path, changed=after.text != source.text)
    if checker.diff:
        return Part(checker.loader.payload(source, target.host)), result._replace(
            output=fixing.diff(source, after).encode(errors="replace")
        )
    if target.is_stdin:
        result = result._replace(output=after.encoded())
    elif result.changed:
        fixing.replace_file(after.path, after.encoded())
    return Part(checker.loader.payload(after, target.host)), result


def _mcp_servers_started(payload: Payload, commands: list[Query]) -> list[Query]:
    """Return the command line of each MCP server that these commands start, placed at its first caller."""
    from payloadlint.mcp.servers import Servers, command_spelling
    from payloadlint.mcp.terms import ANY_SERVER

    started: dict[str, Query] = {}
    for query in commands:
        for call in calls_in(query.command):
            words = [word.text for word in call.words if not word.text.startswith("-")]
            if call.program == "payloadlint" and words[1:2] == ["mcp"] and len(words) > 2:
                wanted = words[2]
            elif call.program not in payload.aliases and (tool := mcp_tool(call.program)):
                wanted = tool[0] or ANY_SERVER
            else:
                continue
            with suppress(InputError):  # without a readable .mcp.json, nothing starts
                servers = Servers(payload.cwd)
                for name in servers.names:
                    is_wanted = wanted in (ANY_SERVER, name, command_spelling(name).partition("__")[0])
                    if is_wanted and (command := servers.command_line(name)):
                        started.setdefault(name, Query(command, "mcp", query.line, query.span, (), Options(name)))
    return list(started.values())


def _listed(source: Source, part: Part, query: Query) -> dict[str, Any]:
    line, column = source.position(part.outer_span(query.span).start)
    listed = {"path": source.path, "line": line, "column": column, "form": query.form, "name": query.options.name}
    listed |= {"command": mask(query.command), "live": is_live(query.command)}
    return listed | {"job": mask(part.job)} if part.job else listed
