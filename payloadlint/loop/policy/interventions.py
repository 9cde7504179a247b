"""What `park`, `resume` and `outcome` do to a loop. They may come at any moment, in the middle of a tick too."""

from payloadlint.loop.policy import notices, transitions
from payloadlint.store.model import Loop, Outcome


def park(loop: Loop) -> Loop:
    return loop._replace(parked_by_hand=True)


def resume(loop: Loop) -> Loop:
    caps = (notices.Event.MAX_SENDS, notices.Event.MAX_COST, notices.COST_UNREPORTED)
    return transitions.afresh(loop)._replace(
        parked_by_hand=False,
        done=None,
        owed="resumed by hand",
        failures=0,
        agent_failures=0,
        recovery_untold=False,
        denied=(),
        escalated_in=None,
        escalation_untold=False,
        notified={topic: when for topic, when in loop.notified.items() if topic in caps},
        pending=loop.pending and loop.pending._replace(resumed=True),
    )


def give_outcome(loop: Loop, outcome: Outcome) -> Loop | None:
    """For the tick that is running, else for the last complete one. None if neither awaits one."""
    if loop.pending and loop.pending.outcome is None:
        return loop._replace(pending=loop.pending._replace(outcome=outcome))
    return None if loop.awaited_log_number is None else transitions.take_outcome(loop, outcome)


def reopen(loop: Loop) -> Loop:
    """Ask `until` again."""
    return loop._replace(done=None)
