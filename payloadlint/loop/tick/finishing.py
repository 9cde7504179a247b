"""Reading the answer of `until`, which finishes a loop only with a clear yes."""

import json
import re

from payloadlint.errors import QueryError
from payloadlint.payload.model import Payload
from payloadlint.prompt.query_output import Output
from payloadlint.shell.answers import answers_by_status
from payloadlint.text.cleaning import excerpt
from payloadlint.text.jsontext import json_documents

_NO = re.compile(r"""(?im)^[ \t]*+(?:(?:\[\s*+\]|\{\s*+\})++|null|none|false|no|0(?:\.0)?|"")[ \t]*+$""")


def evidence_of_done(payload: Payload, until: Output) -> str:
    """Return what shows that the loop is done, or "" if the answer is no. Of several answers, one no is enough."""
    if answers_by_status(until.query.command):
        return "" if until.status else f"`{excerpt(until.command, 190)}` succeeded"
    # A line inside a JSON document is no answer of its own.
    documents = json_documents(until.text)
    answers = "\n".join(map(json.dumps, documents)) if documents else until.text
    evidence = "" if _NO.search(answers) else excerpt(until.text, 200)
    if evidence and until.handled_error:
        raise QueryError(
            f"`until` printed `{evidence}`, but only after {until.handled_error}, so that does not finish the loop\n"
            f"{payload.source.path}:{until.query.line}: if that failure is what you wait for, write "
            f"`set +e; COMMAND; [ $? = STATUS ] && echo yes`\n{until.stderr}".rstrip()
        )
    return evidence
