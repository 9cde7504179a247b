"""The `swallowed-error` rule finds a query whose failure would look like data."""

import re
from collections.abc import Iterator, Sequence

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem
from payloadlint.shell.calls import SHELLS, Call, code_words, wrapped_calls
from payloadlint.shell.meaning import has_option, is_predicate, is_search
from payloadlint.shell.optouts import discards_errors, is_ending, opt_outs, shared_statuses
from payloadlint.shell.syntax import ERREXIT, Script, Stage, parse_script
from payloadlint.text.source import Span

_WORTH_A_LOOK = r"\|\||\bif ! |\bset \+|; *(?:\S*true|:|exit|return)"
_ADMITS_FAILURE = r"(?i)\b(?:fail|error|unavailable|unreachable|down\b|could ?n[o']t|cannot|unable)|\$\?"
_IF_NOT_THEN_ECHO = r"(?s)if ! .*?[;\n]\s*+then\s++((?:echo|printf) [^;\n]*+)[;\s]++fi"
_CANNOT_FAIL = ("echo", "printf", "set", "shift", "sleep", "date", "hostname", "true", ":", "exit", "break", "continue")
_ADVICE = "let the tick fail; or use a ```! fence with `optional`, or with `ok=` for the statuses that are fine"
# There a fence has no options, and a command that fails aborts the skill.
_ADVICE_FOR_A_SKILL = "let it fail, or say that it did: `|| echo 'FAILED: the result is unknown'`"


def check(analysis: Analysis) -> Iterator[Problem]:
    yield from _blind_spots(analysis)
    advice = _ADVICE_FOR_A_SKILL if analysis.payload.host.name == "skill" else _ADVICE
    for query in analysis.queries:
        if not re.search(_WORTH_A_LOOK, query.command):
            continue
        script = parse_script(query.command)
        for index, stage in enumerate(script.stages):
            if _swallows(script, index):
                span = query.locate(stage.joiner.start if stage.joiner else stage.span.start, stage.span.end)
                yield Problem("warning", span, f"{analysis.quote(span)} makes a failure look like data", advice)


def _blind_spots(analysis: Analysis) -> Iterator[Problem]:
    """Places where payloadlint cannot see a failure, because of how the author has written the query."""
    for query, call in analysis.calls:
        span = query.locate(*call.span)
        is_whole_stage = call.words == call.stage.words
        if hidden := _hidden_in_second_shell(_inside_container(call)):
            message = f"{analysis.quote(span)} starts a second shell, where a failure of `{hidden}` looks like data"
            advice = "begin its code with `set -eo pipefail;` in bash, or move all but one command out of the quotes"
            if call.program in SHELLS and is_whole_stage:
                advice = f"leave out `{call.program} -c`: a query already runs in bash"
            yield Problem("warning", span, message, advice)
        # What xargs runs is watched directly, so it needs no message to tell the two apart.
        elif is_whole_stage and call.program != "xargs" and discards_errors(call.stage) and shared_statuses(call.stage):
            message = f"{analysis.quote(span)} fails with the same status as when it finds nothing"
            yield Problem("warning", span, message, "leave its stderr alone, since only that tells the two apart")


def _inside_container(call: Call) -> Call:
    """The shell that `docker exec app sh -c …` starts, or else the call itself."""
    shells = [index for index, word in enumerate(call.words) if word.text.rpartition("/")[2] in SHELLS]
    is_container = call.program in ("docker", "podman", "docker-compose")
    return call._replace(words=call.words[shells[0] :]) if is_container and shells else call


def _hidden_in_second_shell(call: Call) -> str | None:
    """The first program in a call's shell code whose failure would not become the status of that code."""
    script = parse_script(" ".join(word.text for word in code_words(call)))
    stops = script.sets(ERREXIT) or (call.program in SHELLS and has_option(call, "-e"))
    for stage in script.stages:
        calls, flow = wrapped_calls(stage), stage.flow
        if not calls or is_predicate(calls[-1]) or stage.program in _CANNOT_FAIL:
            continue
        is_heeded = flow.tested or flow.rescued or flow.before_and or (stops and not flow.substituted)
        if stage.piped:
            if "pipefail" not in " ".join(call.arguments):
                return stage.program
        elif not (is_heeded or script.ends_with(Span(0, len(script.text)), stage)):
            return stage.program
    return None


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
