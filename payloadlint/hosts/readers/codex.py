"""Codex's automation.toml."""

import os
import re
from collections.abc import Iterator

from payloadlint.config.project import load_toml
from payloadlint.hosts.prompt import Prompt
from payloadlint.hosts.readers.toml_prompt import toml_prompt
from payloadlint.hosts.table import VERBATIM
from payloadlint.text.source import Source


def read(source: Source) -> Iterator[Prompt] | None:
    document = load_toml(source)
    if not isinstance(document.get("prompt"), str):
        return None
    active = str(document.get("status", "active")).lower() == "active"
    if not active or re.search(r"\bCOUNT=1\b", str(document.get("rrule"))):
        return iter(())
    name = document.get("name") or document.get("id") or os.path.basename(os.path.dirname(source.path))
    return iter([toml_prompt(source, document["prompt"], str(name or "automation"), VERBATIM)])
