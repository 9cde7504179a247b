"""Waiting, with a clock that may come early or step back."""

from payloadlint.store.model import Loop

_JITTER = 1  # seconds
_TIMES = ("last_action", "last_dispatch", "recheck_at", "parked_at", "failed_at", "busy_since")


def has_passed(interval: float, since: float, now: float) -> bool:
    """An hourly cron job comes a moment early half of the time, and must not then wait another hour."""
    return now - since >= interval - min(5, interval / 100)


def overrun(loop: Loop) -> float:
    """How long the loop has been busy, if that is past its timeout; else 0."""
    if loop.pending:
        return loop.clock - loop.pending.started if loop.clock > loop.pending.deadline else 0
    return loop.clock - loop.busy_since if loop.busy_since and loop.clock - loop.busy_since > loop.timeout else 0


def at_time(loop: Loop, now: float) -> Loop:
    """If the clock has stepped back, move the past back with it, so that no wait is stuck or repeated."""
    step = now - loop.clock
    if step >= 0:
        return loop._replace(clock=now)
    pending = loop.pending
    return loop._replace(
        **{name: value + step for name in _TIMES if (value := getattr(loop, name))},
        clock=now,
        rewound=loop.rewound - step,
        clock_stepped_back=loop.clock_stepped_back or step < -_JITTER,
        pending=pending and pending._replace(started=pending.started + step, deadline=pending.deadline + step),
        sends=tuple(sent + step for sent in loop.sends),
        parked_sends=tuple(sent + step for sent in loop.parked_sends),
        spending=tuple(spent._replace(at=spent.at + step) for spent in loop.spending),
        outcomes=tuple(outcome._replace(at=outcome.at + step) for outcome in loop.outcomes),
        notified={topic: when + step for topic, when in loop.notified.items()},
    )
