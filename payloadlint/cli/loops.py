"""`payloadlint outcome`, `status`, `log`, `park` and `resume`."""

import contextlib
import json
import sys
import time
from collections.abc import Iterator
from typing import Any

import click

from payloadlint.cli.output import colour, counted, text_or_json
from payloadlint.errors import FINDINGS
from payloadlint.loop import control
from payloadlint.loop.health import NEEDS_ATTENTION, health_of
from payloadlint.loop.ledger import Ledger
from payloadlint.loop.model import LoggedTick, LoopIdentity
from payloadlint.loop.outcome import make_outcome
from payloadlint.payload.model import OUTCOMES
from payloadlint.store.sqlite import RUNNING, Store, open_store
from payloadlint.text.cleaning import excerpt, visible
from payloadlint.text.times import format_duration, local_time


@contextlib.contextmanager
def _ledger(name: str) -> Iterator[Ledger]:
    with open_store(create=False) as store:
        yield Ledger(store, control.one_loop(store, name))


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("loop")
@click.argument("word", type=click.Choice(OUTCOMES), metavar="WORD")
@click.argument("detail", nargs=-1, metavar="DETAIL")
def outcome(loop: str, word: str, detail: tuple[str, ...]) -> None:
    """Record the last tick's outcome, once.

    WORD is dispatch, verify-and-decrement or escalate-park. LOOP is an id, or a payload that has one loop.

    \b
    Example:
      payloadlint outcome payload.md dispatch "asked for a review of #41" recheck=15m
    """
    with _ledger(loop) as ledger:
        control.record_outcome(ledger, make_outcome(word, " ".join(detail)))


@click.command()
@click.argument("loop")
def park(loop: str) -> None:
    """Stop sending a monitor until `resume`.

    \b
    Example:
      payloadlint park payload.md
    """
    with _ledger(loop) as ledger:
        control.park(ledger)
        click.echo(visible(f"Parked {ledger.label}."))


@click.command()
@click.argument("loop")
def resume(loop: str) -> None:
    """Unpark a loop, zero its counters and make its next tick send.

    \b
    Example:
      payloadlint resume payload.md
    """
    with _ledger(loop) as ledger:
        control.resume(ledger)
        click.echo(visible(f"Resumed {ledger.label}."))


@click.command()
@click.argument("loop", required=False)
@text_or_json
def status(loop: str | None, format_: str) -> None:
    """Show each loop. Exits 1 if one is parked, failing or overdue.

    \b
    Example:
      payloadlint status || echo "a loop needs you"
    """
    now = time.time()
    with open_store(create=False) as store:
        rows = [
            _status_row(store, label, now)
            for label in (control.matching_loops(store, loop) if loop else store.labels())
        ]
    if format_ == "json":
        click.echo(json.dumps({"version": 1, "loops": [row for row, _ in rows]}))
    else:
        click.echo("\n".join(line for _, line in rows) or "No loops yet.", color=colour())
    sys.exit(FINDINGS if any(row["state"] in NEEDS_ATTENTION for row, _ in rows) else 0)


def _status_row(store: Store, label: LoopIdentity, now: float) -> tuple[dict[str, Any], str]:
    loop = Ledger(store, label).loop
    state, last, usual_gap = health_of(loop, store.journal(label.id), now)
    row = label._asdict() | {
        "kind": loop.kind,
        "state": state,
        "cycle": loop.cycle,
        "last_tick": local_time(last.at) if last else None,
        "result": last.result if last else None,
        "reason": last.reason if last else None,
        "no_change": loop.no_change,
        "no_push": loop.no_push,
        "park_threshold": loop.park_threshold,
        "failures": loop.failures,
        "calls": loop.calls,
        "calls_saved": loop.calls_saved,
        "usual_gap_seconds": usual_gap and round(usual_gap, 1),
    }
    facts = [
        f"last tick {last.result} {format_duration(round(max(0, now - last.at)))} ago" if last else "first tick",
        f"cycle {loop.cycle}",
    ]
    if state == "overdue" and usual_gap:
        facts.append(f"usually every {format_duration(usual_gap)}")
    if loop.kind == "monitor":
        facts += [
            f"no-change {loop.no_change}/{loop.park_threshold}",
            f"no-push {loop.no_push}",
            f"{counted(loop.calls_saved, 'call')} saved",
        ]
    if loop.failures:
        facts.append(f"{counted(loop.failures, 'failure')} in a row")
    word = click.style(f"{state:8}", fg="red" if state in NEEDS_ATTENTION else "green")
    return row, f"{label.id}  {word} {excerpt(visible(str(label)), 400)}: {', '.join(facts)}"


@click.command()
@click.argument("loop")
@text_or_json
def log(loop: str, format_: str) -> None:
    """Show a loop's ticks, oldest first, and why each was sent or skipped.

    \b
    Example:
      payloadlint log payload.md --format json | tail -n 5
    """
    with _ledger(loop) as ledger:
        entries = [entry for entry in ledger.store.journal(ledger.label.id) if entry.result != RUNNING]
    for entry in entries:
        click.echo(_json_line(entry) if format_ == "json" else _text_line(entry))


def _json_line(entry: LoggedTick) -> str:
    fields = {name: round(value, 3) if isinstance(value, float) else value for name, value in entry._asdict().items()}
    return json.dumps(
        {"version": 1, **fields, "at": local_time(entry.at), "detail": entry.detail if entry.outcome else entry.reason}
    )


def _text_line(entry: LoggedTick) -> str:
    answer = f" -> {entry.outcome} {entry.detail}".rstrip() if entry.outcome else ""
    return visible(f"{local_time(entry.at)}  {entry.cycle:>5}  {entry.result:9}  {excerpt(entry.reason, 200)}{answer}")
