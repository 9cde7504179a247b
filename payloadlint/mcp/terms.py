"""What a query tells the `payloadlint mcp` inside it, which cannot see the payload's settings."""

import json
import os
import time
from typing import NamedTuple

from payloadlint.config.settings import Settings

VARIABLE = "PAYLOADLINT_MCP"
CONFIG = ".mcp.json"
ANY_SERVER = "*"


class Terms(NamedTuple):
    folder: str  # where .mcp.json is, and where its servers start
    deadline: float  # by time.monotonic, which all processes share
    read_only_tools: tuple[str, ...]
    not_secret: tuple[str, ...]

    def as_environment(self) -> dict[str, str]:
        return {VARIABLE: json.dumps(self)}


def terms_for(folder: str, settings: Settings, timeout: float) -> Terms:
    """Return the terms of a call. It gives up just before its query is ended, so that it can say what went wrong."""
    deadline = time.monotonic() + timeout - min(1, timeout / 5)
    return Terms(folder, deadline, settings.read_only_tools, settings.not_secret)


def inherited_terms() -> Terms | None:
    return Terms(*json.loads(os.environ[VARIABLE])) if os.environ.get(VARIABLE) else None
