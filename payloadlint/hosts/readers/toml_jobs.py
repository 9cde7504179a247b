"""Reads the `prompt` of a TOML file: a Codex automation or a Gemini CLI command."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from payloadlint.config.project import load_toml
from payloadlint.hosts.embedded import ESCAPED, LITERAL, Prompt
from payloadlint.hosts.table import AS_WRITTEN, GEMINI
from payloadlint.payload.model import Host
from payloadlint.text.positions import toml_values
from payloadlint.text.source import Source, Span


def read_codex(source: Source) -> Iterator[Prompt] | None:
    document = load_toml(source)
    if not isinstance(document.get("prompt"), str):
        return None
    active = str(document.get("status", "active")).lower() == "active"
    if not active or re.search(r"\bCOUNT=1\b", str(document.get("rrule"))):
        return iter(())
    name = document.get("name") or document.get("id") or os.path.basename(os.path.dirname(source.path))
    prompt = _toml_prompt(source, document["prompt"], str(name or "automation"), AS_WRITTEN)
    return iter([prompt.scheduled(str(document.get("rrule", "")), "Codex")])


def read_gemini(source: Source) -> Iterator[Prompt] | None:
    text = load_toml(source).get("prompt")
    return iter([_toml_prompt(source, text, Path(source.path).stem, GEMINI)]) if isinstance(text, str) else None


def _toml_prompt(source: Source, text: str, job: str, host: Host) -> Prompt:
    start, end = next((span for name, span in toml_values(source.text) if name == ("prompt",)), (0, len(source.text)))
    quotes = 3 if source.text.startswith(('"""', "'''"), start) else 1
    spelling = ESCAPED if source.text[start] == '"' else LITERAL
    return Prompt(source, text, Span(start + quotes, end - quotes), spelling, job, host)
