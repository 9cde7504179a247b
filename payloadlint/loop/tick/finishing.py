"""Reading the answer of `until`, which finishes a loop only with a clear yes."""

import re

from payloadlint.prompt.query_output import Output
from payloadlint.shell.syntax import parse_script
from payloadlint.text.cleaning import excerpt

_NO = re.compile(r"""(?im)^[ \t]*+(?:(?:\[\s*+\]|\{\s*+\})++|null|false|0|"")[ \t]*+$""")
_QUIET_FLAG = re.compile(r"-[A-Za-z]*q[A-Za-z]*|--quiet|--silent")


def evidence_of_done(until: Output) -> str:
    """What shows that the loop is done, or "" if the answer is no. Of several answers, one no is enough."""
    if until.failed_command:
        return ""
    if _answers_by_status(until.query.command):
        return "" if until.status else f"`{excerpt(until.command, 190)}` succeeded"
    return "" if _NO.search(until.text) else excerpt(until.text, 200)


def _answers_by_status(command: str) -> bool:
    """Whether the whole command is one `test`, `[` or `grep -q`. Those print nothing."""
    stages = [stage for stage in parse_script(command).stages if not stage.flow.substituted]
    if len(stages) != 1 or stages[0].negated or stages[0].background:
        return False
    program, *arguments = [word.text for word in stages[0].words] or [""]
    if program == "grep":
        return any(_QUIET_FLAG.fullmatch(argument) for argument in arguments)
    return program in ("test", "[") or stages[0].node_type == "test_command"
