"""Every change to a loop's state, as a pure function of state, readings and time."""

from typing import NamedTuple

from payloadlint.config.settings import Settings
from payloadlint.loop.model import Loop, PendingTick
from payloadlint.loop.outcome import Outcome
from payloadlint.text.times import DAY, HOUR, MINUTE, format_duration

FAILURES_TO_HOLD = 3
_PARKED_SENDS = 2
# No reading has this digest, so whatever follows an empty queue is a change.
_SEEN_EMPTY = "empty"
_TIMES = ("last_action", "last_dispatch", "recheck_at", "parked_at", "failed_at")


class Readings(NamedTuple):
    digest: str  # of the text and the watched output
    news: str = ""  # digest of what the queries that use a last-… time printed, if anything
    empty: bool = False
    progress: int | None = None  # how many ids were never seen before; None without a `progress` command


class Decision(NamedTuple):
    result: str
    reason: str
    escalating: bool = False


def has_passed(interval: float, since: float, now: float) -> bool:
    """An hourly cron job comes a moment early half of the time, and must not then wait another hour."""
    return now - since >= interval - min(5, interval / 100)


def at_time(loop: Loop, now: float) -> Loop:
    """If the clock has stepped back, move the past back with it, so that no wait is stuck or repeated."""
    step = now - loop.clock
    if step >= 0:
        return loop._replace(clock=now)
    flight = loop.flight and loop.flight._replace(
        started=loop.flight.started + step, deadline=loop.flight.deadline + step
    )
    return loop._replace(
        **{name: value + step for name in _TIMES if (value := getattr(loop, name))},
        clock=now,
        flight=flight,
        sends=tuple(sent + step for sent in loop.sends),
        parked_sends=tuple(sent + step for sent in loop.parked_sends),
        told={kind: when + step for kind, when in loop.told.items()},
    )


def observe(loop: Loop, readings: Readings, now: float) -> Loop:
    """What a good reading changes before anything is decided."""
    loop = loop._replace(cycle=loop.cycle + 1, sends=tuple(sent for sent in loop.sends if now - sent < DAY))
    if readings.progress and loop.has_baseline:
        loop = _afresh(loop)._replace(owed="progress was made")
    if readings.progress is not None:
        loop = loop._replace(has_baseline=True)
    if readings.empty and loop.kind == "monitor" and not loop.parked_by_hand:
        loop = _afresh(loop)._replace(seen=_SEEN_EMPTY)
    return loop


def decide(
    loop: Loop, readings: Readings, settings: Settings, now: float, force: bool = False, rendering: bool = False
) -> Decision:
    """The first matching row of the table in docs/cron.md, for a loop that has observed these readings."""
    if loop.kind != "monitor":
        return Decision("sent", "a task is always sent")
    if loop.parked_by_hand:
        return Decision("parked", "parked by hand")
    if readings.empty:
        return Decision("sent" if rendering else "empty", "every queue is empty")
    escalating = not loop.parked and loop.no_change >= settings.park_threshold
    if force:
        return Decision("sent", "forced", escalating)
    if not rendering and (hold := _why_held(loop, settings, now)):
        return Decision("held", hold)
    change = _why_changed(loop, readings)
    if loop.parked:
        return _decide_parked(loop, change, settings, now)
    reason = change or loop.owed or _why_due(loop, settings, now) or ("rendered" if rendering else None)
    return Decision("sent", reason, escalating) if reason else Decision("unchanged", "no change, and no resend is due")


def is_capped(loop: Loop, settings: Settings, now: float) -> bool:
    return sum(now - sent < DAY for sent in loop.sends) >= (settings.max_sends or 100)


def _why_held(loop: Loop, settings: Settings, now: float) -> str | None:
    if is_capped(loop, settings, now):
        return f"max-sends ({settings.max_sends} in 24h) is reached"
    if loop.agent_failures >= FAILURES_TO_HOLD:
        pause = min(5 * MINUTE * 2 ** min(loop.agent_failures - FAILURES_TO_HOLD, 4), HOUR)
        if not has_passed(pause, loop.failed_at, now):
            wait = format_duration(loop.failed_at + pause - now)
            return f"the agent failed {loop.agent_failures} times in a row; the next try is in {wait}"
    return None


def _why_changed(loop: Loop, readings: Readings) -> str | None:
    if loop.seen is None:
        return "no tick has completed yet"
    if readings.digest != loop.seen:
        return "the payload or its output changed"
    return "a query found something since the last tick" if readings.news else None


def _why_due(loop: Loop, settings: Settings, now: float) -> str | None:
    if loop.last_action is None or has_passed(settings.resend_after, loop.last_action, now):
        return f"no change, but resend-after ({format_duration(settings.resend_after)}) has passed"
    if loop.recheck_at and loop.last_action and has_passed(loop.recheck_at - loop.last_action, loop.last_action, now):
        return "the agent asked for a recheck"
    return None


def _decide_parked(loop: Loop, change: str | None, settings: Settings, now: float) -> Decision:
    if has_passed(DAY, loop.last_action or loop.parked_at, now):
        return Decision("sent", "parked, but a day has passed")
    if not change:
        return Decision("parked", "no change since it parked")
    if sum(now - sent < settings.resend_after for sent in loop.parked_sends) >= _PARKED_SENDS:
        return Decision("parked", f"changed, but already sent twice in {format_duration(settings.resend_after)}")
    return Decision("sent", f"parked, but {change}")


def skip(loop: Loop, decision: Decision) -> Loop:
    # The queries work, so only the agent's failures still stand, and those only while it is needed.
    failures = loop.agent_failures if decision.result == "held" else 0
    return _with_failures(loop, failures)._replace(calls_saved=loop.calls_saved + 1)


def begin(loop: Loop, flight: PendingTick) -> Loop:
    """Record the intent to send."""
    counted = flight.agent is not None and loop.kind == "monitor"
    return loop._replace(
        flight=flight,
        awaited_entry=None,
        calls=loop.calls + 1,
        sends=(*loop.sends, flight.started) if counted else loop.sends,
    )


def complete(loop: Loop, readings: Readings, outcome: Outcome | None, now: float) -> Loop:
    """The tick in flight was printed, or its agent succeeded."""
    flight = loop.flight
    assert flight is not None
    counted = int(flight.counts and not flight.resumed)
    loop = _with_failures(loop, 0)._replace(
        flight=None,
        agent_failures=0,
        interrupted=False,
        last_action=flight.started,
        last_complete_cycle=flight.cycle,
        awaited_entry=flight.entry,
        seen=_SEEN_EMPTY if readings.empty else readings.digest,
        situation=readings.digest + readings.news,
        owed=loop.owed if flight.resumed else None,
        recheck_at=None,
        no_change=loop.no_change + counted,
        no_push=loop.no_push + counted,
        parked_sends=(*loop.parked_sends[-1:], flight.started) if loop.parked else (),
    )
    if flight.escalating and not flight.resumed:
        loop = park_stalled(loop, now)
    return take_outcome(loop, outcome, now) if outcome else loop


def park_stalled(loop: Loop, now: float) -> Loop:
    return loop._replace(parked="stall", parked_at=now)


def take_outcome(loop: Loop, outcome: Outcome, now: float) -> Loop:
    """Apply the agent's word to the last complete tick. It resets nothing."""
    loop = loop._replace(awaited_entry=None, claim=f"{outcome.word} {outcome.detail}".strip())
    if outcome.recheck is not None and loop.last_action:
        loop = loop._replace(recheck_at=loop.last_action + outcome.recheck)
    if outcome.word == "dispatch":
        return loop._replace(last_dispatch=loop.last_action, no_push=max(0, loop.no_push - 1))
    if outcome.word == "escalate-park" and loop.kind == "monitor":
        if loop.situation != loop.escalated_in:
            loop = loop._replace(escalated_in=loop.situation, escalation_untold=True)
        if not loop.parked:
            loop = loop._replace(parked="agent", parked_at=now)
    return loop


def fail(loop: Loop, error: str) -> Loop:
    """A failure before any agent started. No counter moves."""
    return loop._replace(failures=loop.failures + 1, error=error)


def fail_agent(loop: Loop, error: str, started: float, interrupted: bool = False) -> Loop:
    """The change is not marked as seen, so the next tick sends it."""
    return loop._replace(
        flight=None,
        owed="the last send failed",
        failures=max(loop.failures, loop.agent_failures) + 1,
        agent_failures=loop.agent_failures + 1,
        failed_at=started,
        error=error,
        interrupted=loop.interrupted or interrupted,
    )


def resume(loop: Loop) -> Loop:
    return _with_failures(_afresh(loop), 0)._replace(
        parked_by_hand=False,
        owed="resumed by hand",
        agent_failures=0,
        escalated_in=None,
        told={kind: when for kind, when in loop.told.items() if kind == "max-sends"},
        flight=loop.flight and loop.flight._replace(resumed=True),
    )


def _afresh(loop: Loop) -> Loop:
    told = {kind: when for kind, when in loop.told.items() if kind != "parked"}
    return loop._replace(no_change=0, no_push=0, parked=None, parked_sends=(), escalation_untold=False, told=told)


def _with_failures(loop: Loop, failures: int) -> Loop:
    ended = failures < FAILURES_TO_HOLD
    return loop._replace(
        failures=failures, told={kind: when for kind, when in loop.told.items() if not (ended and kind == "failing")}
    )
