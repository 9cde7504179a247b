"""Telling a quiet loop from a dead one, and saying what is wrong."""

from enum import StrEnum
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from payloadlint.loop.ledger import Ledger
from payloadlint.loop.policy.clock import overrun
from payloadlint.loop.tick.planning import describe_stuck
from payloadlint.store.model import LoggedTick, Loop, Result
from payloadlint.text.times import DAY, MINUTE, format_duration

_GAPS_NEEDED = 2
_RECENT_GAPS = 21
# Until a loop has shown its rhythm, it is taken to tick at least weekly.
_LONGEST_FIRST_SILENCE = 8 * DAY


class State(StrEnum):
    OK = "ok"
    RUNNING = "running"
    DONE = "done"
    HELD = "held"
    DENIED = "denied"
    STUCK = "stuck"
    PARKED = "parked"
    FAILING = "failing"
    OVERDUE = "overdue"


NEEDS_ATTENTION = (State.STUCK, State.PARKED, State.FAILING, State.OVERDUE)


class Health(NamedTuple):
    state: State  # that of the first finding
    findings: tuple[str, ...]  # the worst first
    last: LoggedTick | None
    usual_gap: float | None


def health_of(ledger: Ledger) -> Health:
    loop, loop_id = ledger.loop, ledger.identity.id
    is_running = loop.pending is not None and ledger.store.is_running(loop_id, loop.pending)
    return judge(loop, ledger.store.journal(loop_id), is_running)


def judge(loop: Loop, journal: list[LoggedTick], is_running: bool) -> Health:
    last = next((tick for tick in reversed(journal) if tick.result is not Result.RUNNING), None)
    gaps = [(earlier.at, later.at - earlier.at) for earlier, later in pairwise(journal) if later.at > earlier.at]
    usual = median(length for _, length in gaps[-_RECENT_GAPS:]) if len(gaps) >= _GAPS_NEEDED else None
    if loop.done is not None:
        return Health(State.DONE, (loop.done,), last, usual)
    causes = {
        State.OVERDUE: None if is_running or not journal else _why_overdue(journal[-1].at, gaps, usual, loop.clock),
        State.PARKED: _why_parked(loop),
        State.FAILING: _why_failing(loop, is_running),
        State.STUCK: loop.stuck and "stuck: " + describe_stuck(loop.stuck, loop.steady_time).replace("\n", "; "),
        State.HELD: last and last.result is Result.HELD and not is_running and last.reason,
        State.DENIED: loop.denied and "denied: " + ", ".join(loop.denied),
    }
    found = {state: str(cause) for state, cause in causes.items() if cause}
    state = next(iter(found), State.OK)
    if is_running and state not in NEEDS_ATTENTION:
        state = State.RUNNING
    return Health(state, tuple(filter(None, [*found.values(), loop.doubt])), last, usual)


def _why_parked(loop: Loop) -> str | None:
    if loop.parked_by_hand:
        return "parked by hand"
    if loop.parked == "stall":
        return f"no progress in {loop.no_change} ticks" + (f"; the agent said: {loop.claim}" if loop.claim else "")
    return loop.parked and f"the agent said: {loop.claim}"


def _why_failing(loop: Loop, is_running: bool) -> str | None:
    if loop.pending and not is_running:
        return "its last tick was killed"
    if seconds := overrun(loop):
        return f"busy for {format_duration(round(seconds))}, past its timeout"
    if loop.failures:
        return loop.error if loop.failures == 1 else f"{loop.failures} failures in a row: {loop.error}"
    return None


def _why_overdue(last: float, gaps: list[tuple[float, float]], usual: float | None, now: float) -> str | None:
    """Two ticks missed, unless the loop has paused from this time of day before, as one does overnight."""
    silence = now - last
    if usual is None:
        longest = max([_LONGEST_FIRST_SILENCE, *(2.5 * length for _, length in gaps)])
        return f"no tick for {format_duration(silence)}" if silence > longest else None
    half_gap = min(usual, DAY) / 2
    habitual = (
        length for start, length in gaps if last - start > DAY / 2 and (last - start + half_gap) % DAY <= 2 * half_gap
    )
    if silence > max(2.5 * usual, max(habitual, default=0) + usual) + MINUTE:
        return f"usually every {format_duration(usual)}"
    return None
