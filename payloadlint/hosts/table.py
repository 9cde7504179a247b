"""The host of a Markdown or text file, from its path."""

import os
import re

from payloadlint.payload.model import Host

PAYLOADLINT = Host()
VERBATIM = Host("verbatim", frozenset())
CLAUDE_SKILL = Host("skill", frozenset({"inline", "fence", "embedded"}))
OPENCODE = Host("skill", frozenset({"inline", "embedded"}))
GEMINI = Host("skill", frozenset({"braces"}))
_BY_NAME = {"payloadlint": PAYLOADLINT, "skill": CLAUDE_SKILL, "verbatim": VERBATIM}
_BY_PATH = (
    (r"(?:/|\.)payload\.md$", PAYLOADLINT),
    (r"/\.claude/loop\.md$|/scheduled-tasks/[^/]+/SKILL\.md$|/HEARTBEAT\.md$|/\.?ralph-loop[^/]*\.md$", VERBATIM),
    (r"/\.?opencode/commands?/", OPENCODE),
    (r"/\.claude/(?:commands|skills)/|/SKILL\.md$", CLAUDE_SKILL),
)


def slashed(path: str) -> str:
    """An absolute path with forward slashes, so that the working folder does not change a match."""
    return os.path.abspath(path).replace(os.sep, "/")


def host_of(path: str) -> Host:
    whole = slashed(path)
    return next((host for pattern, host in _BY_PATH if re.search(pattern, whole)), PAYLOADLINT)


def chosen_host(inferred: Host, name: str | None) -> Host:
    """The `host` setting wins, but naming the inferred host keeps its dialect."""
    return inferred if name in (None, inferred.name) else _BY_NAME[name or ""]
