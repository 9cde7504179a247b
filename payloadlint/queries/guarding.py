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

from payloadlint.shell.calls import wrapped_calls
from payloadlint.shell.meaning import is_predicate, is_search, programs
from payloadlint.shell.syntax import Script, Stage, parse_script
from payloadlint.text.splice import insertion, spliced

NOTHING_FOUND = 213
ABORT_MARK = "__pl_failed="
PRELUDE_MARK = "__pl_fine="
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
    return f"{PRELUDE_MARK}' {statuses} '; {_helpers()} {stop}"


def guarded(command: str, stop_at_failure: bool) -> str:
    script = parse_script(command)
    if script.error:
        return command
    edits = []
    for index, stage in enumerate(script.stages):
        if stage.compound and stage.piped:
            edits += [insertion(stage.span.start, "{ __pl_writer; "), insertion(stage.span.end, "; }")]
        words = stage.words[1:] if stage.words and stage.words[0].text == "time" else stage.words
        if words and words[0].text not in _UNWRAPPABLE and not words[0].text.startswith("-"):
            flags = _flags(script, index, stage, stop_at_failure)
            edits += [insertion(words[0].start, f"__pl_run {flags} ")] if flags else []
    return spliced(command, edits)


def _flags(script: Script, index: int, stage: Stage, stop_at_failure: bool) -> str:
    # An author who reads statuses, or switches errexit off, handles failures by hand.
    by_hand = any(sign in script.text for sign in ("$?", "PIPESTATUS", "set +e"))
    search = is_search(wrapped_calls(stage)[-1])
    flags = _search_flag(script, stage) if search and not (by_hand or stage.flow.tested or stage.flow.rescued) else ""
    if stage.piped:
        readers = [reader.words[0].text for reader in script.stages[index + 1 : index + 4] if reader.words]
        flags += "pe" if "head" in readers and not search else "p"
    if not by_hand and _failure_would_be_lost(script, stage, stop_at_failure):
        flags += "q" if search else "m"
    return flags


def _search_flag(script: Script, stage: Stage) -> str:
    if stage.flow.before_and and not stage.piped:
        return "" if re.search(r"\bset -\w*e", script.text) else "t"
    return "x" if any(call.program == "xargs" for call in wrapped_calls(stage)) else "s"


def _failure_would_be_lost(script: Script, stage: Stage, stop_at_failure: bool) -> bool:
    flow, call = stage.flow, wrapped_calls(stage)[-1]
    if flow.rescued or flow.in_function or call.program in script.functions:
        return False
    goes_on = not stop_at_failure and ";" in script.text
    if stage.piped:  # only a pipeline's last stage can answer a question
        return flow.substituted or flow.before_and or flow.tested or goes_on
    answers = flow.tested or (is_predicate(call) and call.program != "false")
    overtaken = goes_on and call.program not in programs("constant") and _is_overtaken(script, stage)
    return (flow.substituted or flow.before_and or overtaken) and not answers


def _is_overtaken(script: Script, stage: Stage) -> bool:
    """Whether a later command, or a later turn of a loop, sets the status. Ending in `; true` asks for that."""
    if re.search(r"; *(?:true|:|exit 0)$", script.text):
        return False
    return bool(script.text[stage.span.end :].partition(";")[2].strip())
