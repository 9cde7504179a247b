"""How a tick's children learn which tick they are in, and what they can tell it."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from payloadlint.config.settings import Settings
from payloadlint.errors import InputError

VARIABLE = "PAYLOADLINT_TICK"
CURSOR_FILE = "PAYLOADLINT_CURSOR"
ASIDES_FILE = "PAYLOADLINT_ASIDES"
CHECKLISTS_FILE = "PAYLOADLINT_CHECKLISTS"
_DEEPEST_NESTING = 8
_PANE_PATTERNS = "PAYLOADLINT_PANE_PATTERNS"


class TickContext(NamedTuple):
    loop: str
    cycle: int
    dry_run: bool

    def __str__(self) -> str:
        return f"{self.loop}:{self.cycle}{':dry' if self.dry_run else ''}"


def enclosing_ticks() -> list[TickContext]:
    """The ticks that this process runs inside, outermost first."""
    ticks = [tick.split(":") for tick in os.environ.get(VARIABLE, "").split(",")]
    return [
        TickContext(parts[0], int(parts[1]), "dry" in parts)
        for parts in ticks
        if len(parts) > 1 and parts[1].isdecimal()
    ]


def refuse_recursion(loop_id: str, path: str) -> None:
    enclosing = enclosing_ticks()
    if len(enclosing) >= _DEEPEST_NESTING or any(tick.loop == loop_id for tick in enclosing):
        raise InputError(f"{path}: a payload cannot render itself from inside its own tick")


def declare_asides(asides: Iterable[object]) -> None:
    """Tell the tick whose query we are that these lines, JSON objects or members of our output are no change."""
    _declare(ASIDES_FILE, asides)


def declare_checklist(path: str, items: Mapping[str, bool]) -> None:
    """Tell the tick whose query we are what a checklist holds, so that it notices an open item that goes."""
    _declare(CHECKLISTS_FILE, [(path, items)])


def _declare(variable: str, documents: Iterable[object]) -> None:
    if path := os.environ.get(variable):
        with open(path, "a", encoding="utf-8") as file:
            file.write("".join(json.dumps(document) + "\n" for document in documents))


def for_children(tick: TickContext, settings: Settings) -> dict[str, str]:
    return {VARIABLE: ",".join(map(str, [*enclosing_ticks(), tick])), _PANE_PATTERNS: json.dumps(settings.panes)}


def pane_patterns() -> Mapping[str, tuple[str, ...]]:
    """The `panes` setting of the payload whose query we are."""
    return {name: tuple(patterns) for name, patterns in json.loads(os.environ.get(_PANE_PATTERNS) or "{}").items()}
