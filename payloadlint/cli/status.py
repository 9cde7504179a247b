"""`payloadlint status`."""

import json
import os
import sys
from typing import Any

import click

from payloadlint.cli.output import colour, counted, text_or_json, usage
from payloadlint.errors import FINDINGS
from payloadlint.loop.change.differences import shown_key
from payloadlint.loop.control import matching_loops
from payloadlint.loop.health import NEEDS_ATTENTION, Health, State, health_of
from payloadlint.loop.ledger import Ledger
from payloadlint.loop.policy.sending import spent_in_a_day
from payloadlint.store.base import Access
from payloadlint.store.opening import open_store
from payloadlint.text.cleaning import excerpt, visible
from payloadlint.text.times import format_duration, local_time

_COLOURS = {State.HELD: "yellow", State.DENIED: "yellow"} | dict.fromkeys(NEEDS_ATTENTION, "red")
_FINDING_WIDTH = 200


@click.command()
@click.argument("loops", nargs=-1, metavar="[LOOP]...")
@text_or_json
def status(loops: tuple[str, ...], format_: str) -> None:
    """Show each loop, and the cause of any trouble. Exits 1 if one is stuck, parked, failing or overdue.

    \b
    Example:
      payloadlint status || echo "a loop needs you"
    """
    with open_store(Access.READ) as store:
        named = {identity.id: identity for loop in loops for identity in matching_loops(store, loop)}
        ledgers = [Ledger(store, identity) for identity in named.values() or store.identities()]
        seen = [(ledger, health_of(ledger)) for ledger in ledgers]
    if format_ == "json":
        click.echo(json.dumps({"version": 1, "loops": [_as_json(*pair) for pair in seen]}))
    else:
        click.echo(_as_text(seen) or "No loops yet.", color=colour())
    sys.exit(FINDINGS if any(health.state in NEEDS_ATTENTION for _, health in seen) else 0)


def _as_json(ledger: Ledger, health: Health) -> dict[str, Any]:
    identity, loop, last = ledger.identity, ledger.loop, health.last
    spent = spent_in_a_day(loop, loop.clock)
    stuck = [
        {
            "query": item.query,
            "key": shown_key(item.key),
            "since": local_time(item.since - loop.rewound),
            "seconds": round(loop.steady_time - item.since),
        }
        for item in loop.stuck
    ]
    return {name: getattr(identity, name) for name in ("id", "name", "path", "key", "values", "arguments")} | {
        "kind": loop.kind,
        "state": health.state,
        "cause": next(iter(health.findings), None),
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
        "usual_gap_seconds": health.usual_gap and round(health.usual_gap, 1),
        "stuck": stuck,
        "denied": loop.denied,
        "cost_usd": spent.cost_usd,
        "tokens": spent.tokens,
    }


def _as_text(seen: list[tuple[Ledger, Health]]) -> str:
    rows = [_cells(*pair) for pair in seen]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row, (_, health) in zip(rows, seen, strict=True):
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width]
        shade = _COLOURS.get(health.state, "green")
        cells[1] = click.style(cells[1], fg=shade, bold=True)
        if health.findings:
            cells.append(
                click.style(visible("; ".join(excerpt(one, _FINDING_WIDTH) for one in health.findings)), shade)
            )
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def _cells(ledger: Ledger, health: Health) -> list[str]:
    loop, last = ledger.loop, health.last
    spent = spent_in_a_day(loop, loop.clock)
    used = usage(spent.cost_usd, spent.tokens)
    return [
        ledger.identity.id,
        health.state,
        visible(excerpt(str(ledger.identity), 400)).removeprefix(os.path.join(os.getcwd(), "")),
        f"{last.result} {format_duration(round(max(0, loop.clock - last.at)))} ago" if last else "first tick",
        f"cycle {loop.cycle}",
        f"no-change {loop.no_change}/{loop.park_threshold}" if loop.kind == "monitor" else "",
        f"{counted(loop.calls_saved, 'call')} saved" if loop.calls_saved else "",
        used and f"{used} in 24h",
    ]
