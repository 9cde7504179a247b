"""Run a tick's queries, once, into a plain record. All that follows it is pure."""

import json
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from payloadlint.errors import QueryError
from payloadlint.loop.change.items import BadItems, read_items
from payloadlint.loop.tick.finishing import evidence_of_done
from payloadlint.payload.model import Payload
from payloadlint.prompt.query_output import Output
from payloadlint.prompt.values import Values
from payloadlint.queries.running import Runner
from payloadlint.system import context
from payloadlint.text.cleaning import clean, excerpt
from payloadlint.text.masking import mask

_LONGEST_CURSOR = 4096


class Gathered(NamedTuple):
    """All that a tick's queries gave."""

    seconds: float
    checklists: Mapping[str, Mapping[str, bool]]  # what `payloadlint checklist` read, by file
    finished: str = ""  # why the loop is done; if it is, no query but `until` ran
    outputs: tuple[Output, ...] = ()
    progress: Output | None = None
    asides: tuple[Any, ...] = ()  # the parts of the outputs that their commands declared to be no change
    cursor: str = ""


class RunContext(NamedTuple):
    """What a tick's commands run with."""

    values: Values
    environment: Mapping[str, str]
    scratch: str  # a private folder


def gather(payload: Payload, run_context: RunContext, cursor: str, may_finish: Callable[[], bool]) -> Gathered:
    """Run `until`, and then the other queries unless it says yes and `may_finish` agrees."""
    names = (context.CURSOR_FILE, context.ASIDES_FILE, context.CHECKLISTS_FILE)
    cursor_file, asides_file, checklists_file = files = [Path(run_context.scratch, name) for name in names]
    if cursor:
        cursor_file.write_text(cursor, "utf-8")
    environment = {**run_context.environment, **dict(zip(names, map(str, files), strict=True))}
    began = time.monotonic()
    with Runner(payload, run_context.values, environment) as runner:
        if payload.until and (evidence := evidence_of_done(payload, runner.run([payload.until])[0])):
            seconds = time.monotonic() - began
            if may_finish():
                return Gathered(seconds, dict(_declared(checklists_file)), evidence)
            began = time.monotonic() - seconds
        outputs = runner.run([*payload.running(), *filter(None, [payload.progress])])
    seconds = time.monotonic() - began
    progress = outputs.pop() if payload.progress else None
    read = [_with_items(payload, one._replace(since_last=one.since_last or names_cursor(one))) for one in outputs]
    # A query whose items are bad has succeeded as a command, and so may have moved the cursor.
    has_bad_items = any(after.failed and not before.failed for before, after in zip(outputs, read, strict=True))
    return Gathered(
        seconds,
        dict(_declared(checklists_file)),
        outputs=tuple(read),
        progress=progress,
        asides=tuple(_declared(asides_file)),
        cursor=cursor if has_bad_items else _read_cursor(payload, cursor_file),
    )


def _declared(file: Path) -> list[Any]:
    """Return what payloadlint's own commands, run as queries, have told the tick through this file."""
    return [json.loads(line) for line in file.read_text("utf-8").splitlines()] if file.exists() else []


def names_cursor(output: Output) -> bool:
    return context.CURSOR_FILE in output.query.command


def _read_cursor(payload: Payload, file: Path) -> str:
    if not file.exists():
        return ""
    with file.open(encoding="utf-8", errors="replace") as opened:
        cursor = opened.read(_LONGEST_CURSOR + 1)
    if len(cursor) > _LONGEST_CURSOR or mask(cursor) != cursor:
        fault = "is over 4 KiB" if len(cursor) > _LONGEST_CURSOR else "looks like a secret"
        raise QueryError(f"{payload.source.path}: what is in ${context.CURSOR_FILE} {fault}, so it cannot be stored")
    return cursor


def _with_items(payload: Payload, output: Output) -> Output:
    options = output.query.options
    if options.key is None or output.failed:
        return output
    try:
        return output._replace(items=read_items(output.unmasked, options.key))
    except BadItems as fault:
        cause = clean(f"its output was cut, so {fault}" if output.cut else str(fault))
    if options.optional:
        return output._replace(text=cause, unmasked=cause, failed=True)
    place = f"{payload.source.path}:{output.query.line}"
    raise QueryError(f"{cause}\nin the query `{options.name or excerpt(output.command)}` at {place}")
