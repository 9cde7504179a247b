"""Which notices are due. One stays due until it has gone out, so one that fails is tried on the next tick."""

import re
import zlib
from enum import StrEnum
from typing import NamedTuple

from payloadlint.config.settings import Settings
from payloadlint.loop.policy.clock import has_passed, overrun
from payloadlint.loop.policy.sending import FAILURES_TO_HOLD, has_reached_max_cost, has_reached_max_sends
from payloadlint.store.model import Loop
from payloadlint.text.times import DAY, HOUR


class Event(StrEnum):
    STALL = "stall"
    AGENT = "agent"
    STUCK = "stuck"
    FAILING = "failing"
    RECOVERED = "recovered"
    DENIED = "denied"
    MAX_SENDS = "max-sends"
    MAX_COST = "max-cost"
    DONE = "done"
    STATE = "state"


# `Loop.notified` is keyed by topic: an event, one of these, or an event and what it is about.
PARKED = "parked"
COST_UNREPORTED = "cost-unreported"
HANGING = "hanging"
_ESCALATION = "escalation"
_MOST_CAUSES = 5  # a cause that is worded differently every time must not become a flood


class Notice(NamedTuple):
    event: Event
    topics: tuple[str, ...] = ()
    reminder: bool = False


def due(loop: Loop, settings: Settings) -> list[Notice]:
    if loop.done is not None:
        return [] if Event.DONE in loop.notified else [Notice(Event.DONE, (Event.DONE,))]
    found = [_about_failures(loop)]
    if not loop.parked_by_hand:
        found += [about_parking(loop), Notice(Event.STUCK) if loop.stuck_untold else None, *_about_caps(loop, settings)]
    # By tool, since the arguments differ from call to call.
    denials = {f"{Event.DENIED} {call.partition('(')[0]}" for call in loop.denied}
    if denials - loop.notified.keys():
        found.append(Notice(Event.DENIED, tuple(sorted(denials))))
    return [notice for notice in found if notice]


def about_parking(loop: Loop) -> Notice | None:
    escalated = loop.escalation_untold and _is_untold_for(HOUR, _ESCALATION, loop)
    if not loop.parked or loop.parked_by_hand:
        # The hourly limit held it back, and the loop has moved on since.
        return Notice(Event.AGENT, (_ESCALATION,)) if escalated and not loop.parked_by_hand else None
    reminder = PARKED in loop.notified
    # An escalation that was told before, in this same situation, waits for the daily reminder.
    repeated = loop.parked == Event.AGENT and not reminder and not has_passed(DAY, loop.parked_at, loop.clock)
    if not escalated and (repeated or not _is_untold_for(DAY, PARKED, loop)):
        return None
    event = Event.AGENT if loop.escalation_untold and reminder else Event(loop.parked)
    return Notice(event, (PARKED, _ESCALATION) if loop.escalation_untold else (PARKED,), reminder)


def about_hanging(loop: Loop) -> Notice | None:
    """The one notice that a busy tick sends, since the tick that holds the lock may never get to."""
    return Notice(Event.FAILING, (HANGING,)) if overrun(loop) and _is_untold_for(DAY, HANGING, loop) else None


def _about_failures(loop: Loop) -> Notice | None:
    if loop.failures < FAILURES_TO_HOLD:
        # An empty queue needs no agent, and so does not show that a failing one works again.
        works = not loop.failures and loop.agent_failures < FAILURES_TO_HOLD
        return Notice(Event.RECOVERED) if loop.recovery_untold and works else None
    causes = [topic for topic in loop.notified if topic.startswith(f"{Event.FAILING} ")]
    cause = f"{Event.FAILING} {_cause_of(loop.error)}"
    is_new = 0 < len(causes) < _MOST_CAUSES and cause not in causes
    if not is_new and not _is_untold_for(DAY, Event.FAILING, loop):
        return None
    topics = (Event.FAILING, cause) if len(causes) < _MOST_CAUSES else (Event.FAILING,)
    return Notice(Event.FAILING, topics, reminder=not is_new and Event.FAILING in loop.notified)


def _cause_of(error: str) -> int:
    """The same for errors that differ only in times, ids and counts. A status code is kept."""
    steady = re.sub(r"(?i)((?:status|http|code|error):? \d{1,3}\b)|\b[\w-]*\d[\w-]*", r"\1", error)
    return zlib.crc32(steady.encode(errors="replace"))


def _about_caps(loop: Loop, settings: Settings) -> list[Notice]:
    found = []
    for event, is_reached in ((Event.MAX_SENDS, has_reached_max_sends), (Event.MAX_COST, has_reached_max_cost)):
        has_held_a_tick = loop.cycle > loop.last_complete_cycle and is_reached(loop, settings, loop.clock)
        if has_held_a_tick and _is_untold_for(DAY, event, loop):
            found.append(Notice(event, (event,), event in loop.notified))
    if settings.max_cost and loop.cost_unreported and COST_UNREPORTED not in loop.notified:
        found.append(Notice(Event.MAX_COST, (COST_UNREPORTED,)))
    return found


def _is_untold_for(interval: float, topic: str, loop: Loop) -> bool:
    return topic not in loop.notified or has_passed(interval, loop.notified[topic], loop.clock)


def mark_sent(loop: Loop, notice: Notice) -> Loop:
    return loop._replace(
        notified={**loop.notified, **dict.fromkeys(notice.topics, loop.clock)},
        escalation_untold=loop.escalation_untold and _ESCALATION not in notice.topics,
        recovery_untold=loop.recovery_untold and notice.event not in (Event.RECOVERED, Event.FAILING),
        stuck_untold=() if notice.event is Event.STUCK else loop.stuck_untold,
    )


def forget(loop: Loop, subject: str) -> Loop:
    """So that the next time is news again."""
    return loop._replace(
        notified={topic: when for topic, when in loop.notified.items() if topic.partition(" ")[0] != subject}
    )


def with_failures(loop: Loop, failures: int) -> Loop:
    """An owner who was told of the failures is told when they end."""
    if failures < FAILURES_TO_HOLD and Event.FAILING in loop.notified:
        loop = forget(loop, Event.FAILING)._replace(recovery_untold=True)
    return loop._replace(failures=failures)
