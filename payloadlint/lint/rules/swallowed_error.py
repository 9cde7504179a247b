"""A failure would look like data."""

import re
from collections.abc import Iterator, Sequence

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem
from payloadlint.shell.calls import SHELLS, Call, code_words, wrapped_calls
from payloadlint.shell.meaning import is_predicate, is_search
from payloadlint.shell.optouts import is_ending, opt_outs
from payloadlint.shell.syntax import Script, Stage, parse_script

_WORTH_A_LOOK = r"\|\||\bif ! |\bset \+|; *(?:\S*true|:|exit|return)"
_ADMITS_FAILURE = r"(?i)\b(?:fail|error|unavailable|unreachable|down\b|could ?n[o']t|cannot|unable)|\$\?"
_IF_NOT_THEN_ECHO = r"(?s)if ! .*?[;\n]\s*+then\s++((?:echo|printf) [^;\n]*+)[;\s]++fi"
_ADVICE = "let the tick fail; or use a ```! fence with `optional`, or with `ok=` for the statuses that are fine"
# There a fence has no options, and a command that fails aborts the skill.
_ADVICE_FOR_A_SKILL = "let it fail, or say that it did: `|| echo 'FAILED: the result is unknown'`"


def check(analysis: Analysis) -> Iterator[Problem]:
    for query, call in analysis.calls:
        if _hides_a_pipeline(call):
            span = query.locate(*call.span)
            message = f"{analysis.quote(span)} has no pipefail, so a failure in its pipeline looks like data"
            yield Problem("warning", span, message, f"leave out `{call.program} -c`: a query already runs in bash")
    advice = _ADVICE_FOR_A_SKILL if analysis.payload.host.name == "skill" else _ADVICE
    for query in analysis.queries:
        if not re.search(_WORTH_A_LOOK, query.command):
            continue
        script = parse_script(query.command)
        for index, stage in enumerate(script.stages):
            if _swallows(script, index):
                span = query.locate(stage.joiner.start if stage.joiner else stage.span.start, stage.span.end)
                yield Problem("warning", span, f"{analysis.quote(span)} makes a failure look like data", advice)


def _hides_a_pipeline(call: Call) -> bool:
    """Only where the shell is the whole command: under `xargs` or `docker exec` it cannot be left out."""
    if call.program not in SHELLS or call.words != call.stage.words or "pipefail" in " ".join(call.arguments):
        return False
    return any(stage.piped for word in code_words(call) for stage in parse_script(word.text).stages)


def _swallows(script: Script, index: int) -> bool:
    stages, stage = script.stages, script.stages[index]
    text = script.text[stage.span.start : stage.span.end][:2000]
    if stage.joiner is None and any(opt_out.by == stage for opt_out in opt_outs(script)):
        return is_ending(stage) or "$?" not in script.text
    if stage.node_type == "if_statement" and (fallback := re.fullmatch(_IF_NOT_THEN_ECHO, text)):
        return not re.search(_ADMITS_FAILURE, fallback[1]) and not _asks_a_question(stages[index + 1 : index + 2])
    if stage.joiner is None or stage.joiner.text != "||" or stage.flow.tested:
        return False
    if _asks_a_question(stages[max(0, index - 20) : index]):
        return False
    return not re.search(_ADMITS_FAILURE, text) and _is_quiet(stage, text)


def _is_quiet(fallback: Stage, text: str) -> bool:
    """Whether what follows `||` succeeds without reading anything."""
    if fallback.compound:
        return "echo" in text and not re.search(r"\b(?:exit|return)\b(?! 0)|\bfalse\b", text)
    if fallback.node_type == "variable_assignment":
        return "$(" not in text
    words = [word.text.removeprefix("/usr").removeprefix("/bin/") for word in fallback.words]
    prints_a_constant = words[:1] in (["echo"], ["printf"]) or words[:2] in (["jq", "-n"], ["cat", "/dev/null"])
    return prints_a_constant or is_ending(fallback)


def _asks_a_question(before: Sequence[Stage]) -> bool:
    """In `test -f x && echo yes || echo no` the fallback is the other answer."""
    for stage in reversed([stage for stage in before if not stage.flow.substituted] or before):
        call = next(reversed(wrapped_calls(stage)), None)
        if call is None:
            return stage.node_type == "test_command"
        if is_predicate(call) or (is_search(call) and call.has("-q") and not stage.joiner):
            return True
        if call.program not in ("echo", "printf", "cat") or not stage.joiner or stage.joiner.text != "&&":
            break
    return False
