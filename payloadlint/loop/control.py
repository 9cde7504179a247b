"""What people and agents do to a loop between ticks. None of it waits for the loop's lock."""

import contextlib
import os
from collections.abc import Iterator, Sequence

from payloadlint.errors import InputError, nearest
from payloadlint.loop.ledger import Ledger
from payloadlint.loop.policy import interventions, notices, transitions
from payloadlint.store import location
from payloadlint.store.base import Store
from payloadlint.store.model import LoopIdentity, Outcome, Result
from payloadlint.system.context import enclosing_ticks


def matching_loops(store: Store, wanted: str) -> list[LoopIdentity]:
    """The loops that an id, a name or a payload's path stands for."""
    known = store.identities()
    real, given = os.path.realpath(wanted), os.path.abspath(wanted)
    found = [one for one in known if wanted in (one.id, one.name)]
    found = found or [one for one in known if one.path == real or one.given_path == given]
    if not found:
        guess = nearest(wanted, [one.name for one in known if one.name])
        advice = f"did you mean `{guess}`?" if guess else "it has not had a tick yet."
        raise InputError(f"no loop is known by `{wanted}`: {advice} `payloadlint status` lists the loops")
    return found


def one_loop(store: Store, wanted: str) -> LoopIdentity:
    found = matching_loops(store, wanted)
    # Inside a tick, the payload's path means that tick's loop.
    current = [one for one in found if any(one.id == tick.loop for tick in enclosing_ticks()[-1:])]
    if len(current or found) > 1:
        choices = "".join(f"\n  {one.id}  {one}" for one in found)
        raise InputError(f"{wanted} has {len(found)} loops; name one by its id:{choices}")
    return (current or found)[0]


def park(ledger: Ledger) -> None:
    with ledger.change():
        ledger.loop = interventions.park(ledger.loop)


def resume(ledger: Ledger) -> None:
    with ledger.change():
        ledger.loop = interventions.resume(ledger.loop)


def record_outcome(ledger: Ledger, outcome: Outcome) -> None:
    with ledger.change():
        before = ledger.loop
        if any(tick.loop == ledger.identity.id and tick.cycle != before.cycle for tick in enclosing_ticks()):
            raise InputError(f"the tick that started this process is over, and {ledger.identity} has moved on")
        after = interventions.give_outcome(before, outcome)
        if after is None:
            raise InputError(f"the last tick of {ledger.identity} already has its outcome, or did not complete")
        ledger.loop = after
        if before.awaited_log_number is not None:
            escalated = {"result": Result.ESCALATED} if transitions.escalates(after, outcome) else {}
            ledger.amend(before.awaited_log_number, outcome=outcome.word, detail=outcome.detail, **escalated)
    if ledger.loop.escalation_untold and (notice := notices.about_parking(ledger.loop)):
        from payloadlint.loop.notifier import Notifier
        from payloadlint.loop.request import Request

        loaded = Request(ledger.identity.path).load()
        if loaded.payload:  # if it cannot be read, the next tick sends the notice
            with location.scratch_folder(ledger.identity.id) as scratch:
                Notifier(loaded, scratch).send(notice, ledger)


def forget(store: Store, loops: Sequence[LoopIdentity]) -> None:
    """All of them, or none."""
    with contextlib.ExitStack() as locks:
        for identity in loops:
            locks.enter_context(_at_rest(store, identity))
        with store.transaction(""):
            for identity in loops:
                store.forget(identity.id)


def copy(source: Store, target: Store, identity: LoopIdentity) -> bool:
    """Whether it was copied; a loop that is already there is left alone."""
    with _at_rest(source, identity), target.lock(identity.id) as is_free, target.transaction(identity.id):
        loop = source.find(identity.id)
        if loop is None or not is_free or target.find(identity.id):
            return False
        target.copy_from(source, identity, loop)
        return True


@contextlib.contextmanager
def _at_rest(store: Store, identity: LoopIdentity) -> Iterator[None]:
    from payloadlint.agents.lifetime import survivor

    with store.lock(identity.id) as is_free:
        loop = store.find(identity.id)
        if not is_free or (loop and loop.pending and loop.pending.agent and survivor(loop.pending.agent)):
            raise InputError(f"{identity} is busy: a tick is running; try again when it has ended")
        yield
