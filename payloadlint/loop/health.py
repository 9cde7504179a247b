"""Telling a quiet loop from a dead one."""

from itertools import pairwise
from statistics import median
from typing import NamedTuple

from payloadlint.agents import lifetime
from payloadlint.loop.model import LoggedTick, Loop
from payloadlint.store.sqlite import RUNNING
from payloadlint.text.times import DAY, MINUTE

NEEDS_ATTENTION = ("parked", "failing", "overdue")
_GAPS_NEEDED = 2
_RECENT_GAPS = 21


class Health(NamedTuple):
    state: str  # ok, running, held, or one of NEEDS_ATTENTION
    last: LoggedTick | None
    usual_gap: float | None


def health_of(loop: Loop, journal: list[LoggedTick], now: float) -> Health:
    finished = [entry for entry in journal if entry.result != RUNNING]
    last = finished[-1] if finished else None
    gaps = [(earlier.at, later.at - earlier.at) for earlier, later in pairwise(journal) if later.at > earlier.at]
    usual = median(length for _, length in gaps[-_RECENT_GAPS:]) if len(gaps) >= _GAPS_NEEDED else None
    running = loop.flight is not None and lifetime.is_alive(lifetime.Identity(*loop.flight.owner))
    if usual is not None and not running and _is_overdue(journal[-1].at, gaps, usual, now):
        state = "overdue"
    elif loop.parked_by_hand or loop.parked:
        state = "parked"
    elif loop.failures or (loop.flight and not running):
        state = "failing"
    else:
        state = "running" if running else "held" if last and last.result == "held" else "ok"
    return Health(state, last, usual)


def _is_overdue(last: float, gaps: list[tuple[float, float]], usual: float, now: float) -> bool:
    """Two ticks missed, unless the loop has paused from this time of day before, as one does overnight."""
    silence = now - last
    if silence <= 2.5 * usual + MINUTE:
        return False
    half_gap = min(usual, DAY) / 2
    habitual = (
        length for start, length in gaps if last - start > DAY / 2 and (last - start + half_gap) % DAY <= 2 * half_gap
    )
    return silence > max(habitual, default=0) + usual + MINUTE
