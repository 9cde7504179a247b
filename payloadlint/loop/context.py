"""PAYLOADLINT_TICK: how a tick's children learn which tick they are in."""

import json
import os
from collections.abc import Mapping
from typing import NamedTuple

from payloadlint.config.settings import Settings

VARIABLE = "PAYLOADLINT_TICK"
_PANE_PATTERNS = "PAYLOADLINT_PANE_PATTERNS"


class TickContext(NamedTuple):
    loop: str
    cycle: int
    dry_run: bool

    def __str__(self) -> str:
        return f"{self.loop}:{self.cycle}{':dry' if self.dry_run else ''}"


def enclosing_ticks() -> list[TickContext]:
    """The ticks that this process runs inside, outermost first."""
    entries = [entry.split(":") for entry in os.environ.get(VARIABLE, "").split(",")]
    return [
        TickContext(parts[0], int(parts[1]), "dry" in parts)
        for parts in entries
        if len(parts) > 1 and parts[1].isdecimal()
    ]


def for_children(tick: TickContext, settings: Settings) -> dict[str, str]:
    return {VARIABLE: ",".join(map(str, [*enclosing_ticks(), tick])), _PANE_PATTERNS: json.dumps(settings.panes)}


def pane_patterns() -> Mapping[str, tuple[str, ...]]:
    """The `panes` setting of the payload whose query we are."""
    return {name: tuple(patterns) for name, patterns in json.loads(os.environ.get(_PANE_PATTERNS) or "{}").items()}
