"""Judge each stage of a script, where bash alone would judge only the last or forgive too much.

A command that needs it is prefixed with `__pl_run FLAGS` from guard.bash:

    s  a search: finding nothing is success
    x  a search under xargs, which reports that as 123
    t  a search before `&&`: finding nothing skips the rest, and is no failure
    p  a writer: being cut off by its reader is success
    e  a writer before `head`, which may catch the broken pipe and exit with a message instead
    m  bash would lose this command's failure, so it ends the query itself
    q  the same for a search, whose status 1 is an answer
"""

import re
from functools import cache
from pathlib import Path

from payloadlint.rendering.binding import spliced
from payloadlint.shell.calls import wrapped_calls
from payloadlint.shell.meaning import is_predicate, is_search
from payloadlint.shell.syntax import Script, Stage, parse_script

NOTHING_FOUND = 213
ABORT_MARK = "__pl_failed="
# These act on the function that they are in, so they cannot be run from ours.
_UNWRAPPABLE = {"set", "shift", "return", "exit", "break", "continue", "local", "source", ".", "eval", "exec", "trap"}
_UNWRAPPABLE |= {"wait", "coproc", "getopts", "time"}


@cache
def _helpers() -> str:
    """On one line, so that bash's line numbers are the query's own."""
    lines = (line.strip() for line in Path(__file__).with_name("guard.bash").read_text("utf-8").split("\n"))
    return " ".join(line for line in lines if not line.startswith("#"))


def prelude(command: str, ok: frozenset[int], stop_at_failure: bool) -> str:
    statuses = " ".join(map(str, sorted({*ok, NOTHING_FOUND})))
    stop = ""
    if stop_at_failure:
        # Unlike `set -e`, the trap sees every stage's status and can honour ok=. But `set +e` cannot switch it off.
        stop = (
            "set -e; "
            if re.search(r"\bset \+\w*e", command)
            else """set -E; trap '__pl_judge $? "${PIPESTATUS[@]}"' ERR; """
        )
    return f"__pl_fine=' {statuses} '; {_helpers()} {stop}"


def guarded(command: str, stop_at_failure: bool) -> str:
    script = parse_script(command)
    if script.error:
        return command
    edits = []
    for index, stage in enumerate(script.stages):
        if stage.compound and stage.piped:
            edits += [(stage.span.start, stage.span.start, "{ __pl_writer; "), (stage.span.end, stage.span.end, "; }")]
        words = stage.words[1:] if stage.words and stage.words[0].text == "time" else stage.words
        if words and words[0].text not in _UNWRAPPABLE and not words[0].text.startswith("-"):
            flags = _flags(script, index, stage, stop_at_failure)
            edits += [(words[0].start, words[0].start, f"__pl_run {flags} ")] if flags else []
    return spliced(command, edits)


def _flags(script: Script, index: int, stage: Stage, stop_at_failure: bool) -> str:
    flow = stage.flow
    call = wrapped_calls(stage)[-1]
    # An author who reads statuses, or switches errexit, handles failures by hand.
    by_hand = "$?" in script.text or "PIPESTATUS" in script.text or "set +e" in script.text
    handled = flow.tested or flow.rescued or by_hand
    flags = ""
    if is_search(call) and not handled:
        if flow.before_and and not stage.piped:
            flags += "" if re.search(r"\bset -\w*e", script.text) else "t"
        else:
            flags += "x" if any(other.program == "xargs" for other in wrapped_calls(stage)) else "s"
    if stage.piped:
        flags += "p"
        readers = script.stages[index + 1 : index + 4]
        if any(reader.words and reader.words[0].text == "head" for reader in readers) and not is_search(call):
            flags += "e"
    lost = (
        flow.substituted
        or flow.before_and
        or flow.tested
        or (stage.piped and not stop_at_failure and ";" in script.text)
    )
    answers = is_predicate(call) and not (stage.piped or call.program == "false")
    consumed = flow.rescued or by_hand or flow.in_function or (flow.tested and not stage.piped)
    if lost and not consumed and not answers and call.program not in script.functions:
        flags += "q" if is_search(call) else "m"
    return flags
