"""Check many files, on every core when that pays, with results in the order of the files."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from payloadlint import signals
from payloadlint.errors import InputError
from payloadlint.hosts.containers import may_be_a_namesake
from payloadlint.hosts.loader import Loader, Part
from payloadlint.lint.discovery import Target
from payloadlint.lint.engine import findings_of
from payloadlint.lint.reports import Shown, shown
from payloadlint.payload.model import Query
from payloadlint.shell.meaning import is_live
from payloadlint.text.masking import mask
from payloadlint.text.source import STDIN, Source, read_source

_FILES_FOR_A_POOL = 48


class Job(NamedTuple):
    loader: Loader
    list_queries: bool = False
    fix: bool = False
    unsafe: bool = False
    diff: bool = False


class Result(NamedTuple):
    path: str
    prompts: int = 0
    findings: tuple[Shown, ...] = ()
    queries: tuple[dict[str, Any], ...] = ()
    error: str | None = None
    changed: bool = False
    output: bytes = b""  # a diff, or the fixed text of standard input


def check_all(job: Job, targets: list[Target]) -> Iterator[Result | None]:
    """A result for each target; None for one that was only come across and holds no prompt."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, len(targets) * 2 // _FILES_FOR_A_POOL, 32)
    if workers < 2 or Target("-") in targets:
        yield from (check_one(job, target) for target in targets)
        return
    import signal
    from concurrent.futures import ProcessPoolExecutor
    from functools import partial

    # Forked workers inherit what the first file made this process import and compile.
    yield check_one(job, targets[0])
    try:
        pool = ProcessPoolExecutor(workers, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
    except (OSError, NotImplementedError):  # some sandboxes have no semaphores
        yield from (check_one(job, target) for target in targets[1:])
        return
    try:
        for result in pool.map(partial(check_one, job), targets[1:], chunksize=16):
            signals.check()
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


def check_one(job: Job, target: Target) -> Result | None:
    try:
        source = read_source(target.path)
        signals.check()
        return _check(job, source, target.named)
    except InputError as error:
        return Result(target.path, error=str(error))


def _check(job: Job, source: Source, named: bool) -> Result | None:
    if not named and may_be_a_namesake(source):
        return None
    parts = job.loader.parts(source)
    if parts is None and named:
        raise InputError(
            f"{source.path}: no prompts here: it is not a scheduler's file of a kind that payloadlint reads"
        )
    result = Result(source.path)
    findings: list[Shown] = []
    queries: list[dict[str, Any]] = []
    prompts = 0
    for part in parts or ():
        prompts += 1
        if job.list_queries:
            queries += [
                _listed(source, part, query) for query in (*part.payload.running(), *part.payload.setting_queries)
            ]
            continue
        if job.fix and part.prompt is None:
            part, result = _fix(job, source)
            source = part.payload.source
        findings += [shown(source, finding) for finding in findings_of(source, part)]
    findings.sort(key=lambda item: (item.finding.line, item.finding.column))
    return (
        result._replace(prompts=prompts, findings=tuple(findings), queries=tuple(queries)) if prompts or named else None
    )


def _fix(job: Job, source: Source) -> tuple[Part, Result]:
    from payloadlint.lint import fixing

    after = fixing.fixed(job.loader, source, job.unsafe)
    result = Result(source.path, changed=after.text != source.text)
    if job.diff:
        return Part(job.loader.payload(source)), result._replace(
            output=fixing.diff(source, after).encode(errors="replace")
        )
    if source.path == STDIN:
        result = result._replace(output=fixing.encoded(after))
    elif result.changed:
        fixing.save(after)
    return Part(job.loader.payload(after)), result


def _listed(source: Source, part: Part, query: Query) -> dict[str, Any]:
    line, column = source.position(part.outer_span(query.span).start)
    entry = {"path": source.path, "line": line, "column": column, "form": query.form, "name": query.options.name}
    return (
        entry
        | {"command": mask(query.command), "live": is_live(query.command)}
        | ({"job": part.job} if part.job else {})
    )
