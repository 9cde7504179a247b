"""Parses a text into a `Payload`."""

import os
import re
from typing import TYPE_CHECKING

from payloadlint.config.project import Project
from payloadlint.config.settings import NEVER, Layer, Settings
from payloadlint.errors import PlacedError
from payloadlint.payload.blocks import classify
from payloadlint.payload.examples import without_examples
from payloadlint.payload.frame import find_frame
from payloadlint.payload.frontmatter import FrontMatter, find_front_matter, read_settings, refuse_stray_settings
from payloadlint.payload.model import (
    COMMAND_SETTINGS,
    RENDERED_FORMS,
    Block,
    Field,
    Host,
    Line,
    Options,
    Payload,
    Query,
    is_a_frame,
)
from payloadlint.payload.query_forms import find_queries, is_query_fence, near_queries, on_skill_host
from payloadlint.payload.regions import find_regions, find_wrapper
from payloadlint.payload.steps import find_steps
from payloadlint.shell.limits import require_small
from payloadlint.text.source import Source, Span

if TYPE_CHECKING:
    from payloadlint.text.yamltree import Node

_ODD_SPACES = re.compile("[\xa0\u2002-\u200b\u202f\u2060\u3000\ufeff\x0b\x0c\x1c-\x1f\x85\u2028\u2029]")


class Header:
    """A payload's front matter and settings, which must be known before its host is."""

    def __init__(self, source: Source, project: Project, flags: Layer, folder: str) -> None:
        self.front_matter: FrontMatter = find_front_matter(source)
        self.tree: Node | None = None
        own: Layer = {}
        if self.front_matter.own:
            own, self.tree = read_settings(source, self.front_matter.own, folder)
        self.settings = project.settings.overlaid(own).overlaid(flags)
        self.cwd = self.settings.cwd or project.git_root or os.path.abspath(folder)
        self.project_folder = project.git_root or project.settings_folder or os.path.abspath(folder)


def parse_payload(source: Source, header: Header, host: Host) -> Payload:
    if "\0" in source.text:
        raise source.error(source.text.index("\0"), "a NUL character, as in a binary file; no agent can be sent one")
    body_row = header.front_matter.end_row
    lines = _plain_lines(source, body_row)
    fences, comments = find_regions(lines, body_row)
    wrapper = find_wrapper(lines, fences)
    # Only where nothing runs: an example must never turn into a query.
    if wrapper and not host.forms:
        lines = _plain_lines(source, body_row)
        for row in {wrapper.rows[0], wrapper.rows[-1]}.difference(wrapper.inner_rows):
            lines[row].block = Block.MARKUP
        fences, comments = find_regions(lines, body_row)
    classify(lines)
    frame = find_frame(lines)
    try:
        queries = without_examples(source, lines, find_queries(source, lines, fences), host)
    except PlacedError:
        if header.settings.host != "verbatim":
            raise
        queries = []  # its author has said that none of it runs, so a malformed query is only text
    body_start = source.starts[body_row] if body_row < len(lines) else len(source.text)
    if host.forms - RENDERED_FORMS:
        queries = sorted(on_skill_host(source, lines, body_start, host, queries), key=lambda query: query.span)
    is_payload = host.forms == RENDERED_FORMS and host.name != "skill" and bool(frame or queries)
    refuse_stray_settings(source, header.front_matter, is_payload)
    setting_commands = _setting_commands(source, header)
    for query in (*queries, *setting_commands):
        require_small(query.command, source, query.span.start)
    return Payload(
        source=source,
        settings=_with_frame_threshold(source, header.settings, frame),
        host=host,
        cwd=header.cwd,
        project_folder=header.project_folder,
        lines=lines,
        body_start=body_start,
        comments=comments,
        queries=queries,
        setting_commands=setting_commands,
        frame=frame,
        steps=find_steps(lines),
        fences=[fence.rows for fence in fences if not is_query_fence(lines, fence)],
        wrapper=wrapper.rows if wrapper else None,
        near_queries=list(near_queries(lines)),
    )


def has_frame(source: Source) -> bool:
    """Whether a text has a frame. Its settings and queries are not read, so a fault in them hides nothing."""
    body_row = find_front_matter(source).end_row
    lines = _plain_lines(source, body_row)
    find_regions(lines, body_row)
    classify(lines)
    return is_a_frame(find_frame(lines))


def _plain_lines(source: Source, body_row: int) -> list[Line]:
    """Split the text into lines, with unusual spaces made plain and the front matter blanked."""
    text = _ODD_SPACES.sub(" ", source.text)
    plain = list(source.lines) if text is source.text else text.split("\n")
    plain[:body_row] = [" " * len(text) for text in plain[:body_row]]
    return list(map(Line, source.starts, plain))


def _with_frame_threshold(source: Source, settings: Settings, frame: list[Field]) -> Settings:
    for field in frame:
        if field.name == "park-threshold" and field.literal:
            written = source.text[field.value.start : field.value.end]
            if written != "never" and not int(written):
                raise source.error(field.value.start, "bad value for `park-threshold`: it must be above 0, or `never`")
            return settings._replace(park_threshold=NEVER if written == "never" else int(written))
    return settings


def _setting_commands(source: Source, header: Header) -> list[Query]:
    commands: list[tuple[tuple[str, ...], str, str]]
    commands = [(("aliases", name), "alias", command) for name, command in header.settings.aliases.items()]
    for name in COMMAND_SETTINGS:
        if command := getattr(header.settings, name):
            commands.append(((name,), name, command))
    queries = []
    for keys, form, command in commands:
        node = header.tree.get(*keys) if header.tree else None
        span = node.span if node else Span(0, len(source.lines[0]))
        start = source.text.find(command, *span) if node and "\n" not in command else -1
        offsets = (start,) if start >= 0 else ()
        queries.append(Query(command, form, source.row(span.start) + 1, span, offsets, Options(name=keys[-1])))
    return queries
