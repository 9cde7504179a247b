"""The `prompt` of a TOML file."""

from payloadlint.hosts.prompt import ESCAPED, LITERAL, Prompt
from payloadlint.payload.model import Host
from payloadlint.text.positions import toml_values
from payloadlint.text.source import Source, Span


def toml_prompt(source: Source, text: str, job: str, host: Host) -> Prompt:
    start, end = next((span for name, span in toml_values(source.text) if name == ("prompt",)), (0, len(source.text)))
    quotes = 3 if source.text.startswith(('"""', "'''"), start) else 1
    spelling = ESCAPED if source.text[start] == '"' else LITERAL
    return Prompt(source, text, Span(start + quotes, end - quotes), spelling, job, host)
