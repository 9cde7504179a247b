"""A scheduled GitHub Actions workflow that hands an agent a prompt."""

import re
from collections.abc import Iterator

from payloadlint.hosts.prompt import ESCAPED, LITERAL, Prompt, units
from payloadlint.hosts.table import VERBATIM
from payloadlint.text.source import Source, Span
from payloadlint.text.yamltree import Node, load_yaml

_KEYS = ("prompt", "direct_prompt", "override_prompt")
_SPELLINGS = {'"': ESCAPED, "'": units(r"(''|\S)")}


def read(source: Source) -> Iterator[Prompt] | None:
    document = load_yaml(source, Span(0, len(source.text)))
    jobs = document.get("jobs")
    if jobs is None or not isinstance(jobs.value, dict):
        return None
    return _prompts(source, jobs.value if document.get("on", "schedule") else {})


def _prompts(source: Source, jobs: dict[str, Node]) -> Iterator[Prompt]:
    seen: set[Span] = set()  # an alias repeats a prompt, not its place
    for key, job in jobs.items():
        title, steps = job.get("name"), job.get("steps")
        name = title.value if title and isinstance(title.value, str) else key
        for holder in (job, *(steps.children() if steps else ())):
            for node in filter(None, (holder.get("with", input_name) for input_name in _KEYS)):
                if isinstance(node.value, str) and node.span not in seen and not (_off(job) or _off(holder)):
                    seen.add(node.span)
                    fed = re.search(r"\$\{\{\s{0,4}(?:steps|needs)\.", node.value) is not None
                    spelling = _SPELLINGS.get(node.style, LITERAL)
                    yield Prompt(source, node.value, _body(source, node), spelling, name, VERBATIM._replace(prerun=fed))


def _off(node: Node) -> bool:
    condition = node.get("if")
    return condition is not None and condition.value in ("false", "${{ false }}")


def _body(source: Source, node: Node) -> Span:
    """A scalar without its anchor, tag, quotes or block header."""
    properties = re.compile(r"(?:[&!]\S*+\s++){0,2}").match(source.text, *node.span)
    start, end = properties.end() if properties else node.span.start, node.span.end
    if node.style in ("|", ">"):
        return Span(min(source.text.find("\n", start) % (len(source.text) + 1), end), end)
    return Span(start + 1, end - 1) if node.style else Span(start, end)
