"""Where a TOML file's `prompt` is written, which tomllib does not say."""

import re

from payloadlint.hosts.prompt import ESCAPED, LITERAL, Prompt
from payloadlint.payload.model import Host
from payloadlint.text.source import Source, Span

_STRING = r'''(?:"""(?:[^"\\]++|\\.|"(?!""(?!")))*+"""|\'\'\'.*?\'\'\'(?!')|"(?:[^"\\\n]++|\\.)*+"|'[^'\n]*+')'''
# Comments and other strings are consumed whole, so that a `prompt =` inside one is passed over.
_PIECES = rf"""(?sm)^[ \t]*+["']?prompt["']?[ \t]*+=[ \t]*+({_STRING})|#[^\n]*+|{_STRING}"""


def toml_prompt(source: Source, text: str, job: str, host: Host) -> Prompt:
    found = next((match for match in re.finditer(_PIECES, source.text) if match[1]), None)
    if found is None:
        return Prompt(source, text, Span(0, len(source.text)), LITERAL, job, host)
    quotes = 3 if found[1].startswith(('"""', "'''")) else 1
    written = Span(found.start(1) + quotes, found.end(1) - quotes)
    return Prompt(source, text, written, ESCAPED if found[1][0] == '"' else LITERAL, job, host)
