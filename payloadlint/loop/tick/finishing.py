"""Reading the answer of `until`, which finishes a loop only with a clear yes."""

import re

from payloadlint.prompt.query_output import Output
from payloadlint.shell.answers import answers_by_status
from payloadlint.text.cleaning import excerpt

_NO = re.compile(r"""(?im)^[ \t]*+(?:(?:\[\s*+\]|\{\s*+\})++|null|none|false|no|0(?:\.0)?|"")[ \t]*+$""")


def evidence_of_done(until: Output) -> str:
    """What shows that the loop is done, or "" if the answer is no. Of several answers, one no is enough."""
    if until.failed_command:
        return ""
    if answers_by_status(until.query.command):
        return "" if until.status else f"`{excerpt(until.command, 190)}` succeeded"
    return "" if _NO.search(until.text) else excerpt(until.text, 200)
