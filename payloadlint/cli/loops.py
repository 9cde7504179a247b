"""`payloadlint outcome`, `park`, `resume`, `forget` and `copy-state`."""

import os

import click

from payloadlint.errors import InputError
from payloadlint.loop import control
from payloadlint.loop.ledger import Ledger
from payloadlint.loop.outcome import make_outcome
from payloadlint.loop.policy.sending import has_ended_its_repeater
from payloadlint.payload.model import OUTCOMES
from payloadlint.store import location
from payloadlint.store.base import Access
from payloadlint.store.opening import open_local, open_shared, open_store
from payloadlint.text.cleaning import clean, visible

_LONGEST_ANSWER = 8000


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
@click.argument("loops", nargs=-1, metavar="LOOP...")
@click.option("--all", "is_all", is_flag=True, help="Every loop that is not done.")
@click.option("--kill", is_flag=True, help="Also end an agent that is still running.")
def park(loops: tuple[str, ...], is_all: bool, kill: bool) -> None:
    """Stop sending loops until `resume`.

    \b
    Example, for a deploy freeze:
      payloadlint park --all --kill
    """
    with open_store(Access.UPDATE) as store:
        ledgers = [Ledger(store, identity) for identity in control.chosen_loops(store, loops, is_all)]
        ledgers = [ledger for ledger in ledgers if not is_all or ledger.loop.done is None]
        for ledger in ledgers:  # all of them first, since ending an agent takes time
            control.park(ledger, kill)
        for ledger in ledgers:
            click.echo(visible(f"Parked {ledger.identity}. {control.see_to_agent(ledger, kill)}".rstrip()))
    if not ledgers:
        click.echo("There is no loop to park.")


@click.command()
@click.argument("loops", nargs=-1, metavar="LOOP...")
@click.option("--all", "is_all", is_flag=True, help="Undo `park` for every loop, and nothing else.")
@click.option("--message", "-m", metavar="TEXT", help="Your answer, for the agent's next prompt.")
def resume(loops: tuple[str, ...], is_all: bool, message: str | None) -> None:
    """Restart loops: clear what waited for you, zero their counters and make their next tick send.

    \b
    Example:
      payloadlint resume payload.md -m "Use Postgres."
    """
    if message is not None and is_all:
        raise InputError("--all only undoes `park`, so it takes no answer; name the loop that asked")
    answer = None if message is None else clean(message).strip()
    if answer is not None and not 0 < len(answer) <= _LONGEST_ANSWER:
        raise InputError(f"-m takes 1 to {_LONGEST_ANSWER} characters; put a longer answer in a file, and name that")
    with open_store(Access.UPDATE) as store:
        ledgers = [Ledger(store, identity) for identity in control.chosen_loops(store, loops, is_all)]
        ledgers = [ledger for ledger in ledgers if not is_all or ledger.loop.parked_by_hand]
        for ledger in ledgers:
            has_ended = has_ended_its_repeater(ledger.loop)
            untold = [one.text for one in ledger.loop.escalations if not (one.told or is_all)]
            if is_all:
                control.unpark(ledger)
            else:
                control.resume(ledger, answer)
            advice = " Its `run --every` has ended, so start that again." if has_ended else ""
            click.echo(visible(f"Resumed {ledger.identity}.{advice}"))
            for text in untold:
                click.echo(visible(f'That also cleared a question that no notice had told you of yet: "{text}"'))
    if not ledgers:
        click.echo("No loop is parked by hand.")


@click.command()
@click.argument("loops", nargs=-1, required=True, metavar="LOOP...")
def forget(loops: tuple[str, ...]) -> None:
    """Remove loops and their history. Stop their schedules first, or they start afresh.

    \b
    Example:
      payloadlint forget old.payload.md
    """
    with open_store(Access.UPDATE) as store:
        chosen = control.chosen_loops(store, loops)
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
