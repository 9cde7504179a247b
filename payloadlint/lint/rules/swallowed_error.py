"""A failure would look like data."""

import re
from collections.abc import Iterator

from payloadlint.lint.problems import Problem
from payloadlint.lint.reading import Reading
from payloadlint.shell.calls import wrapped_calls
from payloadlint.shell.meaning import is_predicate, is_search
from payloadlint.shell.syntax import Script, Stage, parse_script

_QUIET = {"true", ":", "echo", "printf", "cat", "jq"}
_ADMITS_FAILURE = r"(?i)\b(?:fail|error|unavailable|unreachable|down\b|could ?n[o']t|cannot|unable)"


def check(reading: Reading) -> Iterator[Problem]:
    for query in reading.queries:
        if not re.search(r"\|\||\bif ! |\bset \+|; *(?:true|exit 0)", query.command):
            continue
        script = parse_script(query.command)
        for index, stage in enumerate(script.stages):
            if _swallows(script, index):
                start = stage.joiner.start if stage.joiner else stage.span.start
                span = query.locate(start, stage.span.end)
                yield Problem(
                    "warning",
                    span,
                    f"{reading.quote(span)} makes a failure look like data",
                    "remove it and let the tick fail; or use a ```! fence with `optional`, or `ok=` for the statuses that are fine",
                )


def _swallows(script: Script, index: int) -> bool:
    stage = script.stages[index]
    words = [word.text.removeprefix("/usr").removeprefix("/bin/") for word in stage.words]
    if words[:2] in (["set", "+e"], ["set", "+o"]):
        return words[-1] in ("+e", "pipefail", "errexit") and "$?" not in script.text
    if stage.kind == "if_statement":
        fallback = re.fullmatch(
            r"(?s)if ! (.*?)[;\n]\s*then\s+((?:echo|printf) [^;\n]*)[;\s]+fi",
            script.text[stage.span.start : stage.span.end][:2000],
        )
        asked = script.stages[index + 1 : index + 2]
        return bool(fallback and not re.search(_ADMITS_FAILURE, fallback[2])) and not _guards_a_question(asked)
    if stage.joiner is None:
        return (
            index > 0
            and words in (["true"], ["exit", "0"])
            and script.text[: stage.span.start].rstrip(" ").endswith(";")
            and index == len(script.stages) - 1
        )
    if stage.joiner.text != "||" or stage.flow.tested or _guards_a_question(script.stages[max(0, index - 20) : index]):
        return False
    fallback = script.text[stage.span.start : stage.span.end]
    if stage.compound:
        return (
            not re.search(r"\b(?:exit|return)\b(?! 0)|\bfalse\b", fallback)
            and not re.search(_ADMITS_FAILURE, fallback)
            and "echo" in fallback
        )
    if stage.kind == "variable_assignment":
        return "$?" not in fallback and "$(" not in fallback
    if words[:1] in (["cat"], ["jq"]):
        return words[1:] == ["/dev/null"] or "-n" in words
    return words == ["exit", "0"] or (
        bool(words) and words[0] in _QUIET and not re.search(_ADMITS_FAILURE, fallback) and "$?" not in fallback
    )


def _guards_a_question(before: tuple[Stage, ...]) -> bool:
    """In `test -f x && echo yes || echo no` the fallback is the other answer."""
    for stage in reversed([stage for stage in before if not stage.flow.substituted] or before):
        calls = wrapped_calls(stage)
        if stage.kind == "test_command" or (
            calls and (is_predicate(calls[-1]) or (is_search(calls[-1]) and calls[-1].has("-q") and not stage.joiner))
        ):
            return True
        if not (
            calls and calls[-1].program in ("echo", "printf", "cat") and stage.joiner and stage.joiner.text == "&&"
        ):
            break
    return False
