"""`payloadlint outcome`, `park`, `resume`, `forget` and `copy-state`."""

import os

import click

from payloadlint.errors import InputError
from payloadlint.loop import control
from payloadlint.loop.ledger import Ledger
from payloadlint.loop.outcome import make_outcome
from payloadlint.payload.model import OUTCOMES
from payloadlint.store import location
from payloadlint.store.base import Access
from payloadlint.store.opening import open_local, open_shared, open_store
from payloadlint.text.cleaning import visible


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("loop")
@click.argument("word", type=click.Choice(OUTCOMES), metavar="WORD")
@click.argument("detail", nargs=-1, metavar="DETAIL")
@click.option("--state-dir", metavar="FOLDER", help=f"In place of ${location.FOLDER_VARIABLE}.")
def outcome(loop: str, word: str, detail: tuple[str, ...], state_dir: str | None) -> None:
    """Record the last tick's outcome, once.

    WORD is dispatch, verify-and-decrement or escalate-park. LOOP is an id, a name, or a payload that has one loop.

    \b
    Example:
      payloadlint outcome payload.md dispatch "asked for a review of #41" recheck=15m
    """
    if state_dir:
        os.environ[location.FOLDER_VARIABLE] = state_dir  # so that `notify` finds the same state
    with open_store(Access.UPDATE) as store:
        ledger = Ledger(store, control.one_loop(store, loop))
        control.record_outcome(ledger, make_outcome(word, " ".join(detail)))


@click.command()
@click.argument("loop")
def park(loop: str) -> None:
    """Stop sending a loop until `resume`.

    \b
    Example:
      payloadlint park payload.md
    """
    with open_store(Access.UPDATE) as store:
        ledger = Ledger(store, control.one_loop(store, loop))
        control.park(ledger)
    click.echo(visible(f"Parked {ledger.identity}."))


@click.command()
@click.argument("loop")
def resume(loop: str) -> None:
    """Restart a parked or done loop: zero its counters and make its next tick send.

    \b
    Example:
      payloadlint resume payload.md
    """
    with open_store(Access.UPDATE) as store:
        ledger = Ledger(store, control.one_loop(store, loop))
        control.resume(ledger)
    click.echo(visible(f"Resumed {ledger.identity}."))


@click.command()
@click.argument("loops", nargs=-1, required=True, metavar="LOOP...")
def forget(loops: tuple[str, ...]) -> None:
    """Remove loops and their history. Stop their schedules first, or they start afresh.

    \b
    Example:
      payloadlint forget old.payload.md
    """
    with open_store(Access.UPDATE) as store:
        chosen = list({one.id: one for one in (control.one_loop(store, loop) for loop in loops)}.values())
        control.forget(store, chosen)
    click.echo(visible("\n".join(f"Forgot {identity}." for identity in chosen)))


@click.command("copy-state")
@click.argument("url")
def copy_state(url: str) -> None:
    """Copy this machine's loops to PostgreSQL. A loop that is already there is left alone.

    \b
    Example:
      payloadlint copy-state "$PAYLOADLINT_STATE_URL"
    """
    with open_local(location.state_folder(), Access.READ) as source:
        identities = source.identities()
        if not identities:
            raise InputError(f"there are no loops in {source.place} to copy")
        with open_shared(url, Access.CREATE) as target:
            for identity in identities:
                is_copied = control.copy(source, target, identity)
                click.echo(visible(f"Copied {identity}." if is_copied else f"Left {identity}: it is already there."))
