"""Waiting, with a clock that may come early or step back."""

from itertools import pairwise

from payloadlint.store.schema import Loop
from payloadlint.text.times import HOUR

_JITTER = 1  # seconds
_TIMES = ("last_action", "last_dispatch", "recheck_at", "parked_at", "failed_at", "busy_since")


def has_passed(interval: float, since: float, now: float) -> bool:
    """Whether the interval is over, or all but over: an hourly cron job is a moment early half of the time."""
    return now - since >= interval - min(5, interval / 100)


def overrun(loop: Loop) -> float:
    """Return how long the loop has been busy, if that is longer than its timeout, and otherwise 0."""
    if loop.pending:
        return loop.clock - loop.pending.started if loop.clock > loop.pending.deadline else 0
    return loop.clock - loop.busy_since if loop.busy_since and loop.clock - loop.busy_since > loop.timeout else 0


def ticks_rarely(loop: Loop) -> bool:
    """Whether its ticks come an hour or more apart. One long gap, as after a laptop's sleep, does not show that."""
    if loop.every is not None:
        return loop.every >= HOUR
    gaps = list(pairwise(loop.recent_ticks))
    return bool(gaps) and all(has_passed(HOUR, earlier, later) for earlier, later in gaps)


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
        escalations=tuple(escalation._replace(at=escalation.at + step) for escalation in loop.escalations),
        notices=tuple(notice._replace(at=notice.at + step) for notice in loop.notices),
        notified={topic: when + step for topic, when in loop.notified.items()},
    )
