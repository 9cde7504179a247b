"""What people and agents do to a loop between ticks. None of it waits for the loop's lock."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from payloadlint.errors import InputError, nearest
from payloadlint.loop.ledger import Ledger
from payloadlint.loop.policy import closing, interventions
from payloadlint.store import location
from payloadlint.store.base import Store
from payloadlint.store.schema import LoopIdentity, Outcome, Result
from payloadlint.system.context import enclosing_ticks

if TYPE_CHECKING:
    from payloadlint.loop.request import LoadedPayload


def matching_loops(store: Store, wanted: str) -> list[LoopIdentity]:
    """Return the loops that an id, a name or a payload's path stands for."""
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


def chosen_loops(store: Store, wanted: Sequence[str], is_all: bool = False) -> list[LoopIdentity]:
    """Return the loops that a command names, each once, or every loop for `--all`."""
    if bool(wanted) == is_all:
        raise InputError("name one or more loops, or give --all, but not both; `payloadlint status` lists the loops")
    named = [one_loop(store, name) for name in wanted]
    return store.identities() if is_all else list({one.id: one for one in named}.values())


def park(ledger: Ledger, kill: bool) -> None:
    with ledger.change():
        ledger.loop = interventions.park(ledger.loop, kill and _ticks_here(ledger))


def see_to_agent(ledger: Ledger, kill: bool) -> str:
    """Say whether a parked loop's agent is still running, or with `kill` end it. Return "" if none is."""
    from payloadlint.agents import lifetime

    pending, identity = ledger.loop.pending, ledger.identity
    if pending is None or pending.verifying:
        return ""
    has_orphan = _ticks_here(ledger) and pending.agent and lifetime.survivor(pending.agent)
    if not has_orphan and not ledger.store.is_running(identity.id, pending):
        return ""
    if not _ticks_here(ledger):
        return f"Its agent is still running on {identity.machine}, and can only be ended there."
    if not kill:
        return f"Its agent is still running, and may go on acting. To end it: payloadlint park {identity.id} --kill"
    if pending.agent:
        lifetime.end_orphan(pending.agent)
    return "Its agent was ended."


def _ticks_here(ledger: Ledger) -> bool:
    return not ledger.store.shared or ledger.identity.machine == os.uname().nodename


def unpark(ledger: Ledger) -> None:
    with ledger.change():
        ledger.loop = interventions.unpark(ledger.loop)


def resume(ledger: Ledger, answer: str | None) -> None:
    with ledger.change():
        ledger.loop = interventions.resume(ledger.loop, answer)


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
            escalated = {"result": Result.ESCALATED} if closing.escalates(outcome) else {}
            ledger.amend(before.awaited_log_number, outcome=outcome.word, detail=outcome.detail, **escalated)
    if after.notices_made > before.notices_made:
        from payloadlint.loop.request import Request

        deliver_notices(ledger, Request(ledger.identity.path).load())


def deliver_notices(ledger: Ledger, loaded: "LoadedPayload") -> None:
    """Deliver a loop's notices between ticks. With no `notify` they wait, since our stderr may reach only an agent."""
    from payloadlint.loop.notifier import Notifier

    if loaded.settings.notify:
        with location.scratch_folder(ledger.identity.id) as scratch:
            Notifier(loaded, scratch).deliver(ledger)


def forget(store: Store, loops: Sequence[LoopIdentity]) -> None:
    """Remove all of these loops, or none if one of them is busy."""
    with contextlib.ExitStack() as locks:
        for identity in loops:
            locks.enter_context(_at_rest(store, identity))
        with store.transaction(""):
            for identity in loops:
                store.forget(identity.id)


def copy(source: Store, target: Store, identity: LoopIdentity) -> bool:
    """Copy a loop and return True, unless it is already there."""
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
