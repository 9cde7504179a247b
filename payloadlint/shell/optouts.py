"""Where an author has opted out of a script's failures, or hidden them. Queries and `check` both go by this."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from payloadlint.shell.calls import calls_in, wrapped_calls
from payloadlint.shell.meaning import answers
from payloadlint.shell.syntax import ERREXIT, Script, Stage
from payloadlint.text.source import Span

# After `||`, or after `;` at the end of a line, each of these hides a failure.
_ENDINGS = (["true"], [":"], ["exit", "0"], ["return", "0"])


class OptOut(NamedTuple):
    """A stretch of a script whose failures the author has chosen to ignore."""

    covers: Span
    by: Stage  # the ending or the `set`
    last_stages: bool = True  # whether it covers the last stage of a pipeline as well as the earlier ones


def opt_outs(script: Script) -> list[OptOut]:
    return [*_endings(script), *_switches(script)]


def is_ending(stage: Stage) -> bool:
    """Whether a command does nothing but succeed, as `true` and `exit 0` do."""
    return [word.text.removeprefix("/usr").removeprefix("/bin/") for word in stage.words] in _ENDINGS


def discards_errors(stage: Stage) -> bool:
    """Whether what a command writes to stderr goes somewhere else."""
    return any(redirect.startswith(("2>", "&>")) for redirect in stage.redirects)


def discards_output(stage: Stage) -> bool:
    return any(re.fullmatch(r"[1&]?>>? *\S*/dev/null\S*", redirect) for redirect in stage.redirects)


def shared_statuses(stage: Stage) -> tuple[int, ...]:
    """The statuses that stand both for a search's "no" and for a failure of the program that runs the search."""
    calls = wrapped_calls(stage)
    if not calls:
        return ()
    wrappers = {call.program for call in calls[:-1]}
    if calls[-1].program == "find" and calls[-1].has("+"):
        return (1,) if any(map(answers, calls_in(stage.text))) else ()
    if not answers(calls[-1]):
        return ()
    if "xargs" in wrappers:
        return (1, 123)  # BSD's and GNU's
    return (1,) if wrappers & {"sudo", "doas", "flock"} and 1 in (answers(calls[-1]) or ()) else ()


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
        if stage.sets(r"\+\w*e|\+o errexit"):
            back_on = [later.span.start for later in script.stages[index:] if later.sets(ERREXIT)]
            last = script.sequences[-1][-1] if script.sequences[-1] else stage.span
            yield OptOut(Span(stage.span.end, min([*back_on, last.start if last > stage.span else last.end])), stage)
        if stage.sets(r"\+\w*o pipefail"):
            back_on = [later.span.start for later in script.stages[index:] if later.sets(r"-\w*o pipefail")]
            yield OptOut(Span(stage.span.end, min([*back_on, len(script.text)])), stage, last_stages=False)


def _lines(script: Script) -> list[list[Span]]:
    """The script's own statements, in runs that `;` joins."""
    lines: list[list[Span]] = []
    for statement in script.sequences[-1]:
        if not lines or "\n" in script.text[lines[-1][-1].end : statement.start].replace("\\\n", ""):
            lines.append([])
        lines[-1].append(statement)
    return lines
