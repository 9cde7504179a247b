"""A Gemini CLI command."""

from collections.abc import Iterator
from pathlib import Path

from payloadlint.config.project import load_toml
from payloadlint.hosts.prompt import Prompt
from payloadlint.hosts.readers.toml_prompt import toml_prompt
from payloadlint.hosts.table import GEMINI
from payloadlint.text.source import Source


def read(source: Source) -> Iterator[Prompt] | None:
    text = load_toml(source).get("prompt")
    return iter([toml_prompt(source, text, Path(source.path).stem, GEMINI)]) if isinstance(text, str) else None
