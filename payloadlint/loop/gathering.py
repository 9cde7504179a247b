"""Run a tick's queries, once, into a plain record. All that follows it is pure."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from payloadlint.errors import QueryError
from payloadlint.loop import context
from payloadlint.loop.items import BadItems, read_items
from payloadlint.payload.model import Payload
from payloadlint.prompt.output import Output
from payloadlint.prompt.values import Values
from payloadlint.queries.running import Runner
from payloadlint.text.cleaning import clean, excerpt
from payloadlint.text.masking import mask

_LONGEST_CURSOR = 4096


class Gathered(NamedTuple):
    seconds: float
    finished: str = ""  # what `until` printed; if anything, no other query ran
    outputs: tuple[Output, ...] = ()
    progress: Output | None = None
    asides: tuple[Any, ...] = ()  # the parts of the outputs that their commands declared to be no change
    cursor: str = ""


def gather(payload: Payload, values: Values, environment: Mapping[str, str], scratch: str, cursor: str) -> Gathered:
    cursor_file, asides_file = Path(scratch, "cursor"), Path(scratch, "asides")
    if cursor:
        cursor_file.write_text(cursor, "utf-8")
    files = {context.CURSOR_FILE: str(cursor_file), context.ASIDES_FILE: str(asides_file)}
    began = time.monotonic()
    with Runner(payload, values, {**environment, **files}) as runner:
        if payload.until and (finished := runner.run([payload.until])[0].text.strip()):
            return Gathered(time.monotonic() - began, excerpt(finished, 200))
        outputs = runner.run([*payload.running(), *filter(None, [payload.progress])])
    seconds = time.monotonic() - began
    progress = outputs.pop() if payload.progress else None
    asides = asides_file.read_text("utf-8").splitlines() if asides_file.exists() else []
    return Gathered(
        seconds,
        outputs=tuple(_with_items(payload, _minding_cursor(output)) for output in outputs),
        progress=progress,
        asides=tuple(map(json.loads, asides)),
        cursor=_read_cursor(payload, cursor_file),
    )


def _minding_cursor(output: Output) -> Output:
    return output._replace(since_last=True) if context.CURSOR_FILE in output.query.command else output


def _read_cursor(payload: Payload, file: Path) -> str:
    if not file.exists():
        return ""
    if file.stat().st_size > _LONGEST_CURSOR:
        raise QueryError(f"{payload.source.path}: ${context.CURSOR_FILE} holds over {_LONGEST_CURSOR} bytes")
    return mask(file.read_text("utf-8", "replace"))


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
