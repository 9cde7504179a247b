"""`payloadlint status`."""

import json
import shutil
import sys
import textwrap
from typing import Any

import click

from payloadlint.cli import overview
from payloadlint.cli.output import colour, text_or_json
from payloadlint.cli.overview import LoopStatus
from payloadlint.config.settings import flag_duration
from payloadlint.errors import FINDINGS
from payloadlint.loop.change.differences import shown_key
from payloadlint.loop.control import matching_loops
from payloadlint.loop.health import State, health_of
from payloadlint.loop.ledger import Ledger
from payloadlint.loop.policy.sending import spent_in_a_day
from payloadlint.loop.totals import Totals, totals_of
from payloadlint.store.base import JOURNAL_LENGTH, Access
from payloadlint.store.opening import open_store
from payloadlint.text.times import local_time


@click.command()
@click.argument("loops", nargs=-1, metavar="[LOOP]...")
@click.option("--since", default="24h", show_default=True, metavar="DURATION", help="The period that the totals cover.")
@text_or_json
def status(loops: tuple[str, ...], since: str, format_: str) -> None:
    """Show which loops need you, what got done and what it cost. Exits 1 if a loop needs you.

    \b
    Example:
      payloadlint status || echo "a loop needs you"
    """
    period = flag_duration("since", since)
    with open_store(Access.READ) as store:
        start = store.now() - period
        named = {identity.id: identity for loop in loops for identity in matching_loops(store, loop)}
        ledgers = [Ledger(store, identity) for identity in named.values() or store.identities()]
        healths = [health_of(ledger) for ledger in ledgers]
    ticks = [[tick for tick in health.journal if tick.at > start] for health in healths]
    seen = [
        LoopStatus(ledger.identity, ledger.loop, health, totals_of(own))
        for ledger, health, own in zip(ledgers, healths, ticks, strict=True)
    ]
    totals = totals_of(tick for own in ticks for tick in own)
    is_whole = all(len(own) < JOURNAL_LENGTH for own in ticks)
    if format_ == "json":
        in_all = {"seconds": period, **totals._asdict(), "complete": is_whole}
        click.echo(json.dumps({"version": 1, "loops": list(map(_as_json, seen)), "totals": in_all}))
    elif seen:
        click.echo(
            "\n".join(_as_text(seen, totals, f"Last {since}" + ("" if is_whole else ", at least"))), color=colour()
        )
    else:
        click.echo("No loops yet.")
    sys.exit(FINDINGS if any(one.health.state.needs_attention for one in seen) else 0)


def _as_text(seen: list[LoopStatus], totals: Totals, period: str) -> list[str]:
    seen = sorted(seen, key=lambda one: list(State).index(one.health.state))
    last_line = f"{period}: {overview.describe_totals(totals)}"
    if not sys.stdout.isatty():
        return [*overview.as_lines(seen), last_line]
    width = max(40, shutil.get_terminal_size().columns)
    return [*overview.as_table(seen, width), *textwrap.wrap(last_line, width)]


def _as_json(one: LoopStatus) -> dict[str, Any]:
    identity, loop, health, last = one.identity, one.loop, one.health, one.health.last
    first = next(iter(health.concerns), None)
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
        "needs_attention": health.state.needs_attention,
        "cause": first and first.cause,
        "remedy": (first and first.remedy.format(identity.id)) or None,
        "cycle": loop.cycle,
        "last_tick": local_time(last.at) if last else None,
        "result": last.result if last else None,
        "reason": last.reason if last else None,
        "no_change": loop.no_change,
        "no_push": loop.no_push,
        "park_threshold": loop.park_threshold or None,
        "failures": loop.failures,
        "calls": loop.calls,
        "calls_saved": loop.calls_saved,
        "usual_gap_seconds": health.usual_gap and round(health.usual_gap, 1),
        "escalations": [{"at": local_time(asked.at), "text": asked.text} for asked in loop.escalations],
        "stuck": stuck,
        "set_aside": [shown_key(item.key) for item in loop.set_aside],
        "verify_failure": loop.verification.failure,
        "denied": loop.denied,
        "notices_waiting": len(loop.notices),
        "cost_usd": spent.cost_usd,
        "tokens": spent.tokens,
        "totals": one.totals._asdict(),
    }
