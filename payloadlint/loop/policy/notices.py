"""Which notices a loop's state calls for. `outbox` keeps them until they are delivered."""

import re
import zlib

from payloadlint.config.settings import Settings
from payloadlint.loop.change.differences import describe_stuck
from payloadlint.loop.policy import outbox, sending
from payloadlint.loop.policy.clock import has_passed, overrun, ticks_rarely
from payloadlint.loop.policy.outbox import Event
from payloadlint.store.schema import Loop
from payloadlint.text.times import DAY, HOUR

# `Loop.notified` is keyed by topic: an event, one of these, or an event and what it is about.
PARKED = "parked"
COST_UNREPORTED = "cost-unreported"
_HANGING = "hanging"
_ESCALATION = "escalation"
_MOST_CAUSES = 5  # a cause that is worded differently every time must not become a flood
_MOST_ESCALATIONS_IN_A_NOTICE = 20
_TICKS_AROUND_THE_THRESHOLD = 2  # the one that sets the baseline, and the one that asks for the blocker


def queue_due(loop: Loop, settings: Settings) -> Loop:
    """Queue each notice that is due and has not been made yet."""
    if loop.done is not None:
        return _tell_of_done(_tell_of_denials(tell_of_escalations(loop)))
    loop = _tell_of_failures(loop)
    if not loop.parked_by_hand:
        loop = _tell_of_stall(loop, settings)
    loop = tell_of_escalations(loop)
    if not loop.parked_by_hand:
        loop = _tell_of_stuck_items(loop)
        loop = _tell_of_caps(loop, settings)
        loop = _tell_of_failed_verification(loop)
    return _tell_of_denials(loop)


def tell_of_escalations(loop: Loop, at_once: bool = False) -> Loop:
    """New ones share a notice an hour, unless no tick may come to send it. Unanswered ones are repeated daily."""
    untold = [one.text for one in loop.escalations if not one.told]
    is_resting = loop.done is not None or loop.parked_by_hand
    cannot_wait = at_once or is_resting or loop.every is not None or len(untold) >= _MOST_ESCALATIONS_IN_A_NOTICE
    if untold and (cannot_wait or _is_untold_for(HOUR, _ESCALATION, loop)):
        return _tell(_with_escalations_told(loop), Event.AGENT, escalations=untold, parked=bool(loop.parked))
    if loop.escalations and not is_resting and _is_untold_for(DAY, _ESCALATION, loop):
        facts = {"escalations": _latest_escalations(loop), "parked": bool(loop.parked), "reminder": True}
        return _tell(_with_escalations_told(loop), Event.AGENT, **facts)
    return loop


def tell_of_hanging(loop: Loop) -> Loop:
    """This is the one notice that a busy tick makes, since the tick that holds the lock may never get to."""
    if overrun(loop) and _is_untold_for(DAY, _HANGING, loop):
        return _tell(loop, Event.FAILING, _HANGING, hanging=True)
    return loop


def forget(loop: Loop, subject: str) -> Loop:
    """Forget that the owner was told of this, so that the next time is news again."""
    notified = {topic: when for topic, when in loop.notified.items() if topic.partition(" ")[0] != subject}
    return loop._replace(notified=notified)


def _tell_of_done(loop: Loop) -> Loop:
    if Event.DONE in loop.notified:
        return loop
    facts = {"evidence": loop.done, "on_the_agents_word": loop.stop_word is not None, "removed": loop.removed}
    return _tell(loop, Event.DONE, Event.DONE, verified=loop.verification.has_passed, **facts)


def _tell_of_stall(loop: Loop, settings: Settings) -> Loop:
    if loop.parked != "stall" or not _is_untold_for(DAY, PARKED, loop):
        return loop
    return _tell(
        _with_escalations_told(loop),
        Event.STALL,
        PARKED,
        reminder=PARKED in loop.notified,
        no_change=loop.no_change,
        has_progress=bool(settings.progress),
        escalations=_latest_escalations(loop),
        verify_failure=loop.verification.failure,
    )


def _latest_escalations(loop: Loop) -> list[str]:
    """They include every untold one, since those are told as soon as there are this many."""
    return [one.text for one in loop.escalations[-_MOST_ESCALATIONS_IN_A_NOTICE:]]


def _with_escalations_told(loop: Loop) -> Loop:
    if not loop.escalations:
        return loop
    told = tuple(one._replace(told=True) for one in loop.escalations)
    return loop._replace(escalations=told, notified={**loop.notified, _ESCALATION: loop.clock})


def _failures_worth_telling(loop: Loop) -> int:
    return 1 if ticks_rarely(loop) else sending.FAILURES_TO_HOLD


def _tell_of_failures(loop: Loop) -> Loop:
    was_told = Event.FAILING in loop.notified
    # An empty queue needs no agent, and so does not show that a failing one works again.
    if was_told and not loop.failures and loop.agent_failures < _failures_worth_telling(loop):
        return _tell(forget(loop, Event.FAILING), Event.RECOVERED)
    if loop.failures < _failures_worth_telling(loop):
        return loop
    causes = [topic for topic in loop.notified if topic.startswith(f"{Event.FAILING} ")]
    cause = f"{Event.FAILING} {_cause_of(loop.error)}"
    is_new = 0 < len(causes) < _MOST_CAUSES and cause not in causes
    if not is_new and not _is_untold_for(DAY, Event.FAILING, loop):
        return loop
    topics = (Event.FAILING, cause) if len(causes) < _MOST_CAUSES else (Event.FAILING,)
    return _tell(
        loop, Event.FAILING, *topics, reminder=was_told and not is_new, failures=loop.failures, error=loop.error
    )


def _cause_of(error: str) -> int:
    """Return a number that is the same for errors that differ only in times, ids and counts, but not status codes."""
    steady = re.sub(r"(?i)((?:status|http|code|error):? \d{1,3}\b)|\b[\w-]*\d[\w-]*", r"\1", error)
    return zlib.crc32(steady.encode(errors="replace"))


def _tell_of_failed_verification(loop: Loop) -> Loop:
    """A loop that can stall is first given the time to park, and says so then. But new ids may keep it going."""
    failures, failure = loop.verification.failures, loop.verification.failure
    if not failures:
        return forget(loop, Event.UNVERIFIED)
    enough = loop.park_threshold + _TICKS_AROUND_THE_THRESHOLD if loop.can_stall else _failures_worth_telling(loop)
    if loop.parked or failures < enough or not _is_untold_for(DAY, Event.UNVERIFIED, loop):
        return loop
    return _tell(loop, Event.UNVERIFIED, Event.UNVERIFIED, failures=failures, verify_failure=failure)


def _tell_of_stuck_items(loop: Loop) -> Loop:
    if not loop.stuck_untold:
        return loop
    return _tell(loop._replace(stuck_untold=()), Event.STUCK, stuck=describe_stuck(loop.stuck_untold, loop.steady_time))


def _tell_of_caps(loop: Loop, settings: Settings) -> Loop:
    reached = {
        Event.MAX_SENDS: sending.has_reached_max_sends(loop, settings, loop.clock),
        Event.MAX_COST: sending.has_reached_max_cost(loop, settings, loop.clock),
        Event.STOP_AFTER: sending.is_out_of_calls(loop),
    }
    has_held_a_tick = loop.cycle > loop.last_complete_cycle
    for event, is_reached in reached.items():
        if is_reached and has_held_a_tick and _is_untold_for(DAY, event, loop):
            limits = {"max_sends": sending.max_sends(loop, settings), "max_cost": settings.max_cost}
            cost = sending.spent_in_a_day(loop, loop.clock).cost_usd
            facts = {"cost": cost, "calls": loop.stop_after, "verify_failure": loop.verification.failure}
            loop = _tell(loop, event, event, reminder=event in loop.notified, **limits, **facts)
    if settings.max_cost and loop.cost_unreported and COST_UNREPORTED not in loop.notified:
        loop = _tell(loop, Event.MAX_COST, COST_UNREPORTED, cost_unreported=True)
    return loop


def _tell_of_denials(loop: Loop) -> Loop:
    # By tool, since the arguments differ from call to call.
    topics = {f"{Event.DENIED} {call.partition('(')[0]}" for call in loop.denied}
    if topics <= loop.notified.keys():
        return loop
    return _tell(loop, Event.DENIED, *sorted(topics), denied=list(loop.denied))


def _is_untold_for(interval: float, topic: str, loop: Loop) -> bool:
    return topic not in loop.notified or has_passed(interval, loop.notified[topic], loop.clock)


def _tell(loop: Loop, event: Event, *topics: str, **facts: object) -> Loop:
    loop = loop._replace(notified={**loop.notified, **dict.fromkeys(topics, loop.clock)})
    return outbox.add(loop, event, claim=loop.claim, **facts)
