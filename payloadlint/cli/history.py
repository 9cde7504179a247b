"""`payloadlint log` and `payloadlint show`."""

import heapq
import json
import math
import os

import click

from payloadlint.cli.output import colour, text_or_json, usage
from payloadlint.config.settings import flag_duration
from payloadlint.errors import InputError
from payloadlint.loop.control import chosen_loops, one_loop
from payloadlint.loop.records import find_record
from payloadlint.store.base import Access
from payloadlint.store.opening import open_store
from payloadlint.store.schema import LoggedTick, Record, Result
from payloadlint.text.cleaning import excerpt, visible
from payloadlint.text.times import end_of_time_named, local_time


@click.command()
@click.argument("loops", nargs=-1, metavar="LOOP...")
@click.option("--all", "is_all", is_flag=True, help="Every loop.")
@click.option("--since", metavar="DURATION", help="Only the ticks of this last period, such as 12h.")
@text_or_json
def log(loops: tuple[str, ...], is_all: bool, since: str | None, format_: str) -> None:
    """Show ticks, oldest first, and why each was sent or skipped.

    \b
    Examples:
      payloadlint log --all --since 12h
      payloadlint log payload.md --format json | tail -n 5
    """
    period = math.inf if since is None else flag_duration("since", since)
    with open_store(Access.READ) as store:
        start, chosen = store.now() - period, chosen_loops(store, loops, is_all)
        journals = [[(identity, tick) for tick in store.journal(identity.id)] for identity in chosen]
    names = {one.id: visible(str(one)).removeprefix(os.path.join(os.getcwd(), "")) for one in chosen}
    width = max(map(len, names.values()), default=0)
    for identity, tick in heapq.merge(*journals, key=lambda pair: pair[1].at):
        if tick.result is Result.RUNNING or tick.at < start:
            continue
        if format_ == "json":
            click.echo(_json_line(identity.id, tick))
        else:
            click.echo(_text_line(tick, f"{names[identity.id]:{width}}  " if is_all or len(chosen) > 1 else ""))


def _json_line(loop_id: str, tick: LoggedTick) -> str:
    seconds = {name: value and round(value, 3) for name, value in tick._asdict().items() if name.endswith("_seconds")}
    fields = {"at": local_time(tick.at), "detail": tick.detail if tick.outcome else tick.reason, "loop": loop_id}
    return json.dumps({"version": 1, **tick._asdict(), **seconds, **fields})


def _text_line(tick: LoggedTick, label: str = "") -> str:
    return visible(f"{local_time(tick.at)}  {label}{tick.cycle:>5}  {tick.result:9}  {describe_tick(tick)}")


def describe_tick(tick: LoggedTick) -> str:
    """Say why a tick ended as it did, what the agent said and what that cost."""
    line = excerpt(tick.reason, 300)
    if tick.outcome:
        line += f" -> {tick.outcome} {tick.detail}".rstrip()
    if tick.verified is False:
        line += " (verify failed)"
    if tick.denied:
        line += f" (denied: {', '.join(tick.denied)})"
    used = usage(tick.cost_usd, tick.tokens)
    return f"{line} [{used}]" if used else line


@click.command()
@click.argument("loop")
@click.argument("cycle", required=False)
@click.option("--at", "when", metavar="TIME", help="The last one sent by then, such as 03:10 or 2026-05-04T03:10.")
@text_or_json
def show(loop: str, cycle: str | None, when: str | None, format_: str) -> None:
    """Show what a tick sent and what the agent answered; by default the last that was sent.

    \b
    Example:
      payloadlint show payload.md --at 03:10
    """
    if cycle and when:
        raise InputError("give a cycle or --at, not both")
    with open_store(Access.READ) as store:
        try:
            before = None if when is None else end_of_time_named(when, store.now())
        except ValueError as error:
            raise InputError(f"--at: {error}") from None
        identity = one_loop(store, loop)
        record = find_record(store, identity, cycle or "last", before)
        sent = (tick for tick in store.journal(identity.id) if tick.cycle == record.cycle and tick.at == record.at)
        tick = next(sent, None)
    if format_ == "json":
        fields = {name: value for name, value in record._asdict().items() if name != "briefing"}
        ending = {"result": tick and tick.result, "reason": tick and tick.reason}
        click.echo(json.dumps({"version": 1, **fields, "at": local_time(record.at), **ending}))
    else:
        click.echo(_record_text(record, tick), color=colour())


def _record_text(record: Record, tick: LoggedTick | None) -> str:
    parts = [_text_line(tick or LoggedTick(record.at, record.cycle, Result.SENT, "it is older than the log"))]
    reply = "(not read: the prompt was rendered, or the tick has not ended)" if record.reply is None else record.reply
    sections = {"Prompt": record.prompt, "Reply": reply or "(empty)", "Stderr": record.stderr}
    for title, text in (sections | {"Verify failed": record.verify_failure}).items():
        if text:
            parts += ["", click.style(f"=== {title} ===", bold=True), visible(text.rstrip("\n"))]
    return "\n".join(parts)
