"""Parses a file into the payloads that it holds, each with its settings and its host."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from payloadlint.config.project import Projects
from payloadlint.config.settings import Layer
from payloadlint.hosts.containers import container_of, read_container
from payloadlint.hosts.embedded import Prompt
from payloadlint.hosts.table import PAYLOADLINT, VERBATIM, chosen_host, row_of, slashed
from payloadlint.payload.model import Host, Payload
from payloadlint.payload.parser import Header, parse_payload
from payloadlint.text.source import STDIN, Source, Span


class Part(NamedTuple):
    """A payload, and the prompt that it came from if the file is a container."""

    payload: Payload
    prompt: Prompt | None = None

    @property
    def job(self) -> str | None:
        return self.prompt.job if self.prompt else None

    @property
    def takes_fixes(self) -> bool:
        """Whether fixes may edit it. Only a whole file of Markdown or text qualifies: a frame would break any other."""
        source = self.payload.source
        ending = os.path.splitext(source.path)[1].lower()
        is_text = ending in ("", ".md", ".markdown", ".mdc", ".txt", ".text", ".prompt", ".payload")
        return self.prompt is None and is_text and not source.text.startswith("#!")

    def outer_span(self, span: Span) -> Span:
        return self.prompt.outer_span(span) if self.prompt else span


class Loader:
    """Parses files with the settings that apply to each."""

    def __init__(self, flags: Layer, projects: Projects | None = None) -> None:
        self.flags = flags
        self.projects = projects or Projects()

    def payload(self, source: Source, host: Host | None = None, forms: frozenset[str] | None = None) -> Payload:
        """Parse one prompt. `host` overrides the host that its path implies, and `forms` the query forms that run."""
        folder = "." if source.path == STDIN else os.path.dirname(os.path.realpath(source.path))
        owned = source.path if os.path.exists(source.path) else folder
        header = Header(source, self.projects.of_folder(folder, owned), self.flags, folder)
        if host is None:
            row = row_of(slashed(source.path))
            host = row.host
            if row.may_be_ours and not header.settings.host:
                plain = parse_payload(source, header, VERBATIM)
                if header.front_matter.own or plain.has_frame or plain.queries:
                    host = PAYLOADLINT
                elif not forms:
                    return plain
        host = chosen_host(host, header.settings.host)
        return parse_payload(source, header, host._replace(forms=forms or host.forms))

    def parts(self, source: Source, host: Host | None = None) -> Iterator[Part] | None:
        """Parse the recurring prompts in a file. Return None for a data file in no format that we know.

        `host` is given for a file that a driver sends, which is a prompt whatever it looks like.
        """
        container = None if host else container_of(source)
        found = read_container(container, source) if container else None
        if container is None or (found is None and container.reader == "agentic"):
            return iter([Part(self.payload(source, host))])
        if found is None:
            return None
        return (Part(self.payload(each.source, each.host), each) for each in found if isinstance(each, Prompt))
