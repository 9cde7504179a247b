"""The text of `payloadlint status`: a table that fits a terminal, or a line a loop for a pipe."""

import os
import textwrap
from typing import NamedTuple

import click

from payloadlint.cli.output import usage
from payloadlint.loop.health import Health, State
from payloadlint.loop.totals import Totals, was_sent
from payloadlint.store.schema import LoggedTick, Loop, LoopIdentity, Result
from payloadlint.text.cleaning import counted, excerpt, visible
from payloadlint.text.times import format_duration

_CAUSE_WIDTH = 200
_ESCALATION_WIDTH = 600
_STRIP_WIDTHS = range(10, 31)
_NARROWEST_NAME = 16
_GAP = "  "
_LEGEND = "Ticks, oldest first:  # sent  . skipped  x failed  ! escalated"


class LoopStatus(NamedTuple):
    identity: LoopIdentity
    loop: Loop
    health: Health
    totals: Totals  # for the period that is shown


def as_lines(loops: list[LoopStatus]) -> list[str]:
    """Write one line a loop, however long, with its causes and their remedies at the end."""
    rows = []
    for one in loops:
        loop, last = one.loop, one.health.last
        stall = f"{loop.no_change}/{loop.park_threshold} without progress" if loop.can_stall and loop.no_change else ""
        when = f"{last.result} {_age(loop, last)} ago" if last else "first tick"
        used = usage(one.totals.cost_usd, one.totals.tokens)
        rows.append([one.identity.id, one.health.state, _name(one), when, f"cycle {loop.cycle}", stall, used])
    lines = []
    for row, one in zip(_aligned(rows), loops, strict=True):
        row[1] = click.style(row[1], fg=_shade(one.health.state), bold=True)
        notes = "; ".join(_causes(one)) + "".join(f" -> {remedy}" for remedy in _remedies(one)[:1])
        lines.append(_GAP.join([*row, notes]).rstrip())
    return lines


def as_table(loops: list[LoopStatus], width: int) -> list[str]:
    """Write a row a loop within `width` columns, and under it each cause and the command that deals with it."""
    rows = [["ID", "STATE", "LOOP", "TICKS", "LAST", "DONE", "COST"]]
    for one in loops:
        last, cost = one.health.last, usage(one.totals.cost_usd, None)
        age = _age(one.loop, last) if last else ""
        rows.append([one.identity.id, one.health.state, _name(one), "", age, str(one.totals.progress or ""), cost])
    # In a narrow terminal the last columns go, and the name and the strip share what room is left.
    while (room := width - _fixed_width(rows)) < _NARROWEST_NAME + _STRIP_WIDTHS[0] and len(rows[0]) > 4:
        rows = [row[:-1] for row in rows]
    name_width = max(4, min(max(len(row[2]) for row in rows), room - _STRIP_WIDTHS[0]))
    strip_width = max(5, min(room - name_width, _STRIP_WIDTHS[-1]))
    for row, one in zip(rows[1:], loops, strict=True):
        row[2] = row[2] if len(row[2]) <= name_width else "…" + row[2][1 - name_width :]
        row[3] = "".join(map(_mark, one.health.journal[-strip_width:]))

    header, *rows = _aligned(rows)
    lines = [click.style(_GAP.join(header).rstrip(), dim=True)]
    for row, one in zip(rows, loops, strict=True):
        row[1] = click.style(row[1], fg=_shade(one.health.state), bold=True)
        lines.append(_GAP.join(row).rstrip())
        for cause in _causes(one):
            lines += textwrap.wrap(cause, width, initial_indent="    ", subsequent_indent="      ")
        for remedy in _remedies(one):
            wrapped = textwrap.wrap(remedy, width, initial_indent="    -> ", subsequent_indent="       ")
            lines += [click.style(line, bold=True) for line in wrapped]
    return [*lines, "", *(click.style(line, dim=True) for line in textwrap.wrap(_LEGEND, width))]


def describe_totals(totals: Totals) -> str:
    parts = [counted(totals.calls, "agent call"), f"{totals.calls_saved} saved", f"progress {totals.progress}"]
    return ", ".join([*parts, usage(totals.cost_usd, None) or "no cost reported"])


def _fixed_width(rows: list[list[str]]) -> int:
    """Return the width of all but the name and the strip."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return sum(widths) - widths[2] - widths[3] + len(_GAP) * (len(widths) - 1)


def _aligned(rows: list[list[str]]) -> list[list[str]]:
    """Pad each cell to its column's width, and drop the columns that are empty."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [[cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width] for row in rows]


def _name(one: LoopStatus) -> str:
    return visible(excerpt(str(one.identity), 400)).removeprefix(os.path.join(os.getcwd(), ""))


def _age(loop: Loop, tick: LoggedTick) -> str:
    seconds = round(max(0, loop.clock - tick.at))
    return format_duration(seconds if seconds < 60 else seconds - seconds % 60)


def _causes(one: LoopStatus) -> list[str]:
    return [
        visible(excerpt(concern.cause, _ESCALATION_WIDTH if concern.state is State.ASKING else _CAUSE_WIDTH))
        for concern in one.health.concerns
    ]


def _remedies(one: LoopStatus) -> list[str]:
    """Leave out a command that an earlier one includes, as `resume -m` does `resume`."""
    remedies: list[str] = []
    for concern in one.health.concerns:
        remedy = concern.remedy.format(one.identity.id)
        if remedy and not any(remedy in earlier for earlier in remedies):
            remedies.append(remedy)
    return remedies


def _mark(tick: LoggedTick) -> str:
    if tick.result is Result.FAILED or (tick.verified is False and tick.result is Result.SENT):
        return "x"
    if tick.result is Result.ESCALATED:
        return "!"
    return "#" if was_sent(tick) else "."


def _shade(state: State) -> str:
    if state.needs_attention:
        return "red"
    return "yellow" if state is State.HELD else "green"
