"""A prompt on its way to being a payload, and what its author must be told."""

import json
import re
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from payloadlint.hosts.loader import Loader
from payloadlint.lint.analysis import Analysis
from payloadlint.payload.frontmatter import find_front_matter
from payloadlint.payload.model import Payload
from payloadlint.text.source import Source
from payloadlint.text.splice import Edit, insertion, replacement, spliced


class Remark(Enum):
    """The kinds of note in a rewrite's report."""

    STALE = "stale"
    ADDED = "added"
    UNDECIDED = "undecided"


class ReportEntry(NamedTuple):
    remark: Remark
    text: str
    offset: int | None  # in the original prompt


class Draft:
    """The text being rewritten. Each edit is followed by a fresh parse, so every step sees the work of the last."""

    def __init__(self, loader: Loader, source: Source) -> None:
        self._loader = loader
        self._history: list[list[Edit]] = []
        self.analysis = Analysis(loader.payload(source))
        self.notes: list[ReportEntry] = []

    @property
    def payload(self) -> Payload:
        return self.analysis.payload

    @property
    def text(self) -> str:
        return self.payload.source.text

    def edit(self, edits: Iterable[Edit]) -> None:
        if ordered := sorted(edits, key=lambda edit: edit.span):
            self._history.append(ordered)
            source = Source(spliced(self.text, ordered), self.payload.source.path)
            self.analysis = Analysis(self._loader.payload(source))

    def append(self, block: str) -> None:
        """Add a paragraph at the end."""
        self.edit([replacement(len(self.text.rstrip("\n")), len(self.text), f"\n\n{block}\n")])

    def note(self, remark: Remark, text: str, offset: int | None = None) -> None:
        """Tell the author something about a place in the text as it stands now."""
        self.notes.append(ReportEntry(remark, text, None if offset is None else self.original(offset)))

    def original(self, offset: int) -> int:
        """Where an offset into the present text stood before any edit."""
        for edits in reversed(self._history):
            growth = 0
            for (start, end), text in edits:
                if offset < start + growth + len(text):
                    offset = min(offset, start + growth)
                    break
                growth += len(text) - (end - start)
            offset -= growth
        return offset

    def set(self, name: str, value: object) -> None:
        """Give a setting this value in the front matter, and leave the rest of that as it is."""
        is_plain = isinstance(value, str) and re.fullmatch(r"[\w./][\w ./=%-]*", value)
        entry = f"{name}: {value if is_plain else json.dumps(value)}"
        source = self.payload.source
        front = find_front_matter(source)
        if not front.end_row:
            edit = insertion(0, f"---\npayloadlint:\n  {entry}\n---\n")
        elif front.own is None:
            edit = insertion(source.starts[front.rows.stop], f"payloadlint:\n  {entry}\n")
        elif old := re.compile(rf"""(?<![\w-])["']?{name}["']?: *[^,}}\n]*""").search(source.text, *front.own):
            edit = replacement(old.start(), old.end(), entry)
        elif braces := re.compile(r"[^:]*:\s*\{").match(source.text, *front.own):
            edit = insertion(braces.end(), f"{entry}, ")
        else:
            indent = re.compile(r"\n([ \t]+)[^\s#]").search(source.text, *front.own)
            edit = insertion(front.own.end, f"{indent[1] if indent else '  '}{entry}\n")
        self.edit([edit])
