"""From a file to the payloads in it."""

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from payloadlint.config.project import Projects
from payloadlint.config.settings import Layer
from payloadlint.errors import InputError
from payloadlint.hosts.containers import container_of, read_prompts
from payloadlint.hosts.table import chosen_host, host_of
from payloadlint.payload.model import Host, Payload
from payloadlint.payload.parser import Header, parse_payload
from payloadlint.text.source import STDIN, Source, Span

if TYPE_CHECKING:
    from payloadlint.hosts.prompt import Prompt


class Part(NamedTuple):
    """A payload, and the prompt that it came from if the file is a container."""

    payload: Payload
    prompt: "Prompt | None" = None

    @property
    def job(self) -> str | None:
        return self.prompt.job if self.prompt else None

    def outer_span(self, span: Span) -> Span:
        return self.prompt.outer_span(span) if self.prompt else span


class Loader:
    """Parses files with the settings that apply to each."""

    def __init__(self, flags: Layer) -> None:
        self.flags = flags
        self.projects = Projects()

    def payload(self, source: Source, host: Host | None = None, forms: frozenset[str] | None = None) -> Payload:
        folder = "." if source.path == STDIN else os.path.dirname(os.path.realpath(source.path))
        header = Header(source, self.projects.of_folder(folder), self.flags, folder)
        host = chosen_host(host or host_of(source.path), header.settings.host)
        return parse_payload(source, header, host._replace(forms=forms or host.forms))

    def parts(self, source: Source) -> Iterator[Part] | None:
        """The recurring prompts in a file, or None for a data file of no kind that we know."""
        container = container_of(source)
        prompts = read_prompts(container, source) if container else None
        if container is None or (prompts is None and container.reader == "agentic"):
            finished_loop = "ralph-loop" in source.path and re.search(r"(?m)^active: *false", source.text)
            return iter([] if finished_loop else [Part(self.payload(source))])
        return None if prompts is None else (self._contained(source, prompt) for prompt in prompts)

    def _contained(self, outer: Source, prompt: "Prompt") -> Part:
        try:
            return Part(self.payload(prompt.source, prompt.host), prompt)
        except InputError as error:
            place = re.match(rf"{re.escape(outer.path)}:(\d+)(?::(\d+))?: ", str(error))
            if place is None:
                raise
            offset = prompt.source.starts[int(place[1]) - 1] + int(place[2] or 1) - 1
            raise outer.error(prompt.outer_span(Span(offset, offset + 1)).start, str(error)[place.end() :]) from None
