"""Decides each pane's state from its screen and its history, and which screen to show. It does no I/O."""

from typing import NamedTuple

from payloadlint.panes.multiplexers import Capture
from payloadlint.panes.screens import ScreenReading
from payloadlint.text.times import MINUTE, format_duration

UNKNOWN = "unknown-needs-recheck"
REST = 15 * MINUTE
_DOUBTFUL_STATES = (UNKNOWN, "idle-candidate", "idle", "long-running")  # the worst first


class History(NamedTuple):
    """What is stored of a pane. These field names are the storage format."""

    name: str = ""
    life: str = ""
    signature: str = ""
    matches: int = 0  # ticks in a row with this signature
    steady_since: float = 0
    changed_in: str = ""  # the tick in which it last changed
    read_in: str = ""
    candidate_since: float | None = None
    operation: str = ""
    operation_program: str = ""
    operation_since: float = 0
    shown_at: float = 0
    shown_turn: int = 0
    shown_summary: str = ""


class Assessment(NamedTuple):
    state: str
    evidence: str  # with no counts or times in it, so that it changes only when the pane does


def updated_history(old: History | None, capture: Capture, reading: ScreenReading, now: float, tick: str) -> History:
    if old is None or old.life != capture.life:
        old = History(life=capture.life)
    if capture.screen is None:
        return old._replace(name=capture.name, candidate_since=None, read_in=tick)
    new = old._replace(name=capture.name, read_in=tick, steady_since=min(old.steady_since, now))
    if reading.signature != old.signature:
        changed_in = tick if old.signature else ""
        new = new._replace(
            signature=reading.signature, matches=0, steady_since=now, changed_in=changed_in, candidate_since=None
        )
    elif old.read_in != tick:
        new = new._replace(matches=old.matches + 1)
    waiting = reading.at_prompt and not (reading.draft or reading.working or reading.dialog or capture.dead)
    since = now if new.candidate_since is None else min(new.candidate_since, now)
    new = new._replace(candidate_since=since if waiting else None)
    if reading.operation and (reading.operation == old.operation or not _carries_on(old, capture, reading)):
        started = min(old.operation_since, now) if reading.operation == old.operation else now
        return new._replace(operation=reading.operation, operation_program=capture.program, operation_since=started)
    return new if _carries_on(old, capture, reading) else new._replace(operation="")


def _carries_on(old: History, capture: Capture, reading: ScreenReading) -> bool:
    """Whether an operation's command has scrolled out of sight while its program is still in the foreground."""
    return (
        bool(old.operation and capture.program)
        and capture.program == old.operation_program
        and not (reading.at_prompt or reading.finished)
    )


def assess(
    history: History, capture: Capture, reading: ScreenReading, now: float, tick: str, idle_after: float
) -> Assessment:
    if capture.screen is None:
        return Assessment(UNKNOWN, "the pane is unreadable")
    if capture.dead:
        return Assessment(UNKNOWN, "the pane's process has exited")
    if reading.dialog:
        return Assessment(UNKNOWN, f"a permission dialog or a question waits for an answer: {reading.dialog}")
    if history.operation:
        return Assessment("long-running", f"{history.operation} is under way")
    if reading.working:
        if now - history.steady_since >= REST:
            return Assessment(
                UNKNOWN, f"it says that it is working, but nothing has changed for {format_duration(REST)}"
            )
        return Assessment("active", "the agent's working marker is showing")
    draft = f"an unsent draft stands at the prompt: {reading.draft}" if reading.draft else ""
    if history.changed_in == tick:
        return Assessment("active", f"the screen changed; {draft}" if draft else "the screen changed")
    if history.candidate_since is None:
        return Assessment(UNKNOWN, draft or "a quiet screen with no prompt at the bottom")
    if history.matches and now - history.candidate_since >= idle_after:
        return Assessment(
            "idle", f"a prompt at the bottom, and identical full reads for at least {format_duration(idle_after)}"
        )
    return Assessment("idle-candidate", f"a prompt at the bottom, not yet unchanged for {format_duration(idle_after)}")


def choose_screen(
    histories: dict[str, History], assessments: dict[str, Assessment], now: float, tick: str
) -> str | None:
    """Pick the pane to show in full: the one in doubt that has waited longest, or else one whose screen changed."""

    def rests(pane: str) -> bool:
        history = histories[pane]
        return (
            assessments[pane].state == "long-running"
            and 0 <= now - max(history.operation_since, history.shown_at) < REST
        )

    doubtful = [
        pane for pane, assessment in assessments.items() if assessment.state in _DOUBTFUL_STATES and not rests(pane)
    ]
    moving = [pane for pane in assessments if histories[pane].changed_in == tick]

    def turn(pane: str) -> tuple[int, int, int]:
        state = assessments[pane].state
        return (
            histories[pane].shown_turn,
            _DOUBTFUL_STATES.index(state) if state in _DOUBTFUL_STATES else 0,
            -histories[pane].matches,
        )

    return min(
        doubtful + [pane for pane in moving if assessments[pane].state == "long-running"] or moving,
        key=turn,
        default=None,
    )
