"""A GitHub agentic workflow: Markdown whose front matter holds the schedule."""

import re
from collections.abc import Iterator
from pathlib import Path

from payloadlint.hosts.prompt import LITERAL, Prompt
from payloadlint.hosts.table import VERBATIM
from payloadlint.payload.frontmatter import find_front_matter
from payloadlint.text.source import Source, Span

_SCHEDULED = r"(?m)^[^#\n]{0,80}\bschedule\b|\A\W{0,4}(?:hourly|daily|(?:\w+-)?weekly|every)\b"


def read(source: Source) -> Iterator[Prompt] | None:
    # Read by line, since the host accepts front matter that a YAML parser may not.
    header = "\n".join(source.lines[row] for row in find_front_matter(source).rows)
    trigger = re.search(r"""(?m)^["']?on["']?:(.*(?:\n(?:[ \t#].*|$))*)""", header)
    if trigger is None:
        return None
    if not re.search(_SCHEDULED, trigger[1]):
        return iter(())
    name = re.search(r"(?m)^name: *(\S.*)", header)
    host = VERBATIM._replace(prerun=re.search(r"(?m)^(?:pre-agent-)?steps:", header) is not None)
    job = name[1].strip("\"' ") if name else Path(source.path).stem
    return iter([Prompt(source, source.text, Span(0, len(source.text)), LITERAL, job, host)])
