"""What `park`, `resume` and `outcome` do to a loop. They may come at any moment, in the middle of a tick too."""

from payloadlint.loop.policy import closing, notices, transitions
from payloadlint.loop.policy.outbox import Event
from payloadlint.store.schema import Loop, Outcome

_CAP_TOPICS = (Event.MAX_SENDS, Event.MAX_COST, notices.COST_UNREPORTED)


def park(loop: Loop, kill: bool = False) -> Loop:
    if kill and loop.pending:
        loop = loop._replace(pending=loop.pending._replace(killed_by_owner=True))
    return loop._replace(parked_by_hand=True)


def unpark(loop: Loop) -> Loop:
    """Undo `park`, and nothing else."""
    return loop._replace(parked_by_hand=False)


def resume(loop: Loop, answer: str | None = None) -> Loop:
    """Clear all that was waiting for the owner, and make the next tick send."""
    loop = transitions.afresh(reopen(loop))
    loop = notices.tell_of_escalations(loop, at_once=True) if _has_untold_escalation(loop) else loop
    return loop._replace(
        parked_by_hand=False,
        owed="resumed by hand",
        answers=(*loop.answers, answer) if answer else loop.answers,
        escalations=(),
        earlier_escalations=0,
        set_aside=(),
        removed=0,
        held="",
        denied=(),
        failures=0,
        agent_failures=0,
        calls_since_resume=0,
        notified={topic: when for topic, when in loop.notified.items() if topic in _CAP_TOPICS},
        pending=loop.pending and loop.pending._replace(resumed=True),
    )


def _has_untold_escalation(loop: Loop) -> bool:
    return any(not escalation.told for escalation in loop.escalations)


def give_outcome(loop: Loop, outcome: Outcome) -> Loop | None:
    """Give it to the tick that is running, or else to the last complete one. Return None if neither awaits one."""
    if loop.pending and not loop.pending.verifying and loop.pending.outcome is None:
        return loop._replace(pending=loop.pending._replace(outcome=outcome))
    if loop.awaited_log_number is None:
        return None
    loop = closing.take_outcome(loop, outcome)
    return notices.tell_of_escalations(loop) if _has_untold_escalation(loop) else loop


def reopen(loop: Loop) -> Loop:
    """Make a done loop prove again that it is."""
    return loop if loop.done is None else loop._replace(done=None, stop_word=None)
