"""The reply inside what an agent's client printed."""

import json
from typing import NamedTuple

from payloadlint.text.cleaning import clean, excerpt


class Reply(NamedTuple):
    text: str
    error: str | None = None  # the agent's client reported a failure, whatever its exit status


def unwrap(stdout: str) -> Reply:
    """The text of Claude's JSON result, alone or at the end of a stream; else the output as it is."""
    whole = stdout.strip()
    for candidate in (whole, whole.rpartition("\n")[2]):
        if not candidate.startswith(("{", "[")):
            continue
        try:
            document = json.loads(candidate)
        except (ValueError, RecursionError):
            continue
        result = document[-1] if isinstance(document, list) and document else document
        if (
            not isinstance(result, dict)
            or result.get("type", "result") != "result"
            or not result.keys() & {"result", "subtype"}
        ):
            continue
        text = result.get("result")
        failed = result.get("is_error") is True or str(result.get("subtype")).startswith("error")
        cause = excerpt(clean(str(text or result.get("errors") or result.get("subtype"))), 300) if failed else None
        return Reply(text if isinstance(text, str) else "", cause)
    return Reply(stdout)
