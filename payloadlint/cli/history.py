"""`payloadlint log` and `payloadlint show`."""

import json

import click

from payloadlint.cli.output import colour, text_or_json, usage
from payloadlint.errors import InputError
from payloadlint.loop.control import one_loop
from payloadlint.loop.records import find_record
from payloadlint.store.base import Access
from payloadlint.store.model import LoggedTick, Record, Result
from payloadlint.store.opening import open_store
from payloadlint.text.cleaning import excerpt, visible
from payloadlint.text.times import end_of_time_named, local_time


@click.command()
@click.argument("loop")
@text_or_json
def log(loop: str, format_: str) -> None:
    """Show a loop's ticks, oldest first, and why each was sent or skipped.

    \b
    Example:
      payloadlint log payload.md --format json | tail -n 5
    """
    with open_store(Access.READ) as store:
        journal = store.journal(one_loop(store, loop).id)
    for tick in journal:
        if tick.result is not Result.RUNNING:
            click.echo(_json_line(tick) if format_ == "json" else _text_line(tick))


def _json_line(tick: LoggedTick) -> str:
    seconds = {name: value and round(value, 3) for name, value in tick._asdict().items() if name.endswith("_seconds")}
    detail = tick.detail if tick.outcome else tick.reason
    return json.dumps({"version": 1, **tick._asdict(), **seconds, "at": local_time(tick.at), "detail": detail})


def _text_line(tick: LoggedTick) -> str:
    line = f"{local_time(tick.at)}  {tick.cycle:>5}  {tick.result:9}  {excerpt(tick.reason, 300)}"
    line += f" -> {tick.outcome} {tick.detail}".rstrip() if tick.outcome else ""
    line += f" (denied: {', '.join(tick.denied)})" if tick.denied else ""
    used = usage(tick.cost_usd, tick.tokens)
    return visible(f"{line} [{used}]" if used else line)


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
    for title, text in (("Prompt", record.prompt), ("Reply", reply or "(empty)"), ("Stderr", record.stderr)):
        if text:
            parts += ["", click.style(f"=== {title} ===", bold=True), visible(text.rstrip("\n"))]
    return "\n".join(parts)
