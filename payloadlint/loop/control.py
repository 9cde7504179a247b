"""What people and agents do to a loop between ticks. None of it waits for the loop's lock."""

import contextlib
import os

from payloadlint.errors import InputError
from payloadlint.loop import policy
from payloadlint.loop.context import enclosing_ticks
from payloadlint.loop.ledger import Ledger
from payloadlint.loop.model import LoopIdentity
from payloadlint.loop.notices import Notifier
from payloadlint.loop.outcome import Outcome
from payloadlint.loop.request import Request
from payloadlint.store.sqlite import Store


def matching_loops(store: Store, name: str) -> list[LoopIdentity]:
    """The loops that an id or a payload's path names."""
    labels = store.labels()
    path = os.path.realpath(name)
    found = [label for label in labels if label.id == name] or [label for label in labels if label.path == path]
    if not found:
        raise InputError(
            f"no loop is known by `{name}`: it has not had a tick yet. `payloadlint status` lists the loops"
        )
    return found


def one_loop(store: Store, name: str) -> LoopIdentity:
    found = matching_loops(store, name)
    # Inside a tick, the payload's path means that tick's loop.
    current = [label for label in found if any(label.id == tick.loop for tick in enclosing_ticks()[-1:])]
    if len(current or found) > 1:
        choices = "".join(f"\n  {label.id}  {label}" for label in found)
        raise InputError(f"{name} has {len(found)} loops; name one by its id:{choices}")
    return (current or found)[0]


def park(ledger: Ledger) -> None:
    with ledger.change():
        if ledger.loop.kind != "monitor":
            raise InputError(
                f"{ledger.label} is a task, which is always sent; set `kind: monitor`, or stop its schedule"
            )
        ledger.loop = ledger.loop._replace(parked_by_hand=True)


def resume(ledger: Ledger) -> None:
    with ledger.change():
        ledger.loop = policy.resume(ledger.loop)


def record_outcome(ledger: Ledger, outcome: Outcome) -> None:
    with ledger.change():
        loop = ledger.loop
        if any(tick.loop == ledger.label.id and tick.cycle != loop.cycle for tick in enclosing_ticks()):
            raise InputError(f"the tick that started this process is over, and {ledger.label} has moved on")
        if loop.flight and loop.flight.outcome is None:
            ledger.loop = loop._replace(flight=loop.flight._replace(outcome=outcome))
            return
        if loop.awaited_entry is None:
            raise InputError(f"the last tick of {ledger.label} already has its outcome, or did not complete")
        ledger.log_outcome(loop.awaited_entry, outcome)
        ledger.loop = policy.take_outcome(loop, outcome, loop.clock)
    if ledger.loop.escalation_untold:
        # If the payload cannot be read, the next tick sends the notice.
        with contextlib.suppress(InputError):
            payload = Request(ledger.label.path).load()
            ledger.notify(Notifier(ledger.label, payload.settings, payload))
