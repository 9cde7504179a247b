"""Where an author has taken a script's failures in hand. The renderer and `swallowed-error` both go by this."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from payloadlint.shell.syntax import Script, Stage
from payloadlint.text.source import Span

# After `||`, or after `;` at the end of a line, each of these hides a failure.
_ENDINGS = (["true"], [":"], ["exit", "0"], ["return", "0"])


class OptOut(NamedTuple):
    covers: Span
    by: Stage | None  # the ending or the `set`; None where the script reads the status
    last_stages: bool = True  # whether it covers the last stage of a pipeline
    earlier_stages: bool = True


def opt_outs(script: Script) -> list[OptOut]:
    return [*_endings(script), *_switches(script), *_readings(script)]


def is_ending(stage: Stage) -> bool:
    return [word.text.removeprefix("/usr").removeprefix("/bin/") for word in stage.words] in _ENDINGS


def has_pipefail(script: Script) -> bool:
    return any(_sets(stage, r"-\w*o pipefail") for stage in script.stages)


def _endings(script: Script) -> Iterator[OptOut]:
    line_ends = {line[-1]: Span(line[0].start, line[-1].start) for line in _lines(script) if len(line) > 1}
    for stage in filter(is_ending, script.stages):
        if stage.joiner and stage.joiner.text == "||":
            yield OptOut(Span(stage.statement.start, stage.span.start), stage)
        elif stage.span in line_ends:
            yield OptOut(line_ends[stage.span], stage)


def _switches(script: Script) -> Iterator[OptOut]:
    """`set +e` lasts until `set -e`. As in bash, the last statement still gives the script its status."""
    for index, stage in enumerate(script.stages):
        if _sets(stage, r"\+\w*e|\+o errexit"):
            back_on = [later.span.start for later in script.stages[index:] if _sets(later, r"-\w*e|-o errexit")]
            last = script.sequences[-1][-1] if script.sequences[-1] else stage.span
            yield OptOut(Span(stage.span.end, min([*back_on, last.start if last > stage.span else last.end])), stage)
        if _sets(stage, r"\+\w*o pipefail"):
            yield OptOut(Span(stage.span.end, len(script.text)), stage, last_stages=False)


def _readings(script: Script) -> Iterator[OptOut]:
    """Reading `$?` tests the statement before, and the others on its line. It shows a pipeline's last stage only."""
    if "?" not in script.text and "PIPESTATUS" not in script.text:
        return
    pairs = [pair for sequence in script.sequences for pair in pairwise(sequence)]
    pairs += [(Span(line[0].start, one.start), one) for line in _lines(script) for one in line[1:]]
    for match in re.finditer(r"(?<!\\)\$\{?(?:\?|(PIPESTATUS))", script.text):
        node = script.root.descendant_for_byte_range(*match.span())
        if node and node.type not in ("raw_string", "comment"):
            for before, reader in pairs:
                if reader.start <= match.start() < reader.end:
                    yield OptOut(before, None, earlier_stages=bool(match[1]) or has_pipefail(script))


def _lines(script: Script) -> list[list[Span]]:
    """The script's own statements, in runs that `;` joins."""
    lines: list[list[Span]] = []
    for statement in script.sequences[-1]:
        if not lines or "\n" in script.text[lines[-1][-1].end : statement.start].replace("\\\n", ""):
            lines.append([])
        lines[-1].append(statement)
    return lines


def _sets(stage: Stage, option: str) -> bool:
    return stage.text.startswith("set ") and re.search(f" (?:{option})", stage.text) is not None
